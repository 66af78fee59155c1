/**
 * A list, for each run, of the letters that it sent to a watched queue and that came back. A run stops looking at a
 * letter once its wait is over, so this is how its receipt learns of one that comes back later.
 */
import type { LetterRow } from '../../store/letter.ts'
import { positionOf, SHARDS, shardOf } from '../../store/letter-index.ts'
import type { OperatorContext } from '../context.ts'
import { queryShards } from '../table/indexes.ts'
import { records } from '../table/records.ts'

const partitionOf = (runId: string, shard: number) => `:returns#${runId}#${shard}`

const returns = records<{ runId: string; id: string; position: string }>('return', ({ runId, id, position }) => ({
  shelf: partitionOf(runId, shardOf(id)),
  position,
  summary: id,
}))

/** Adds the letter to the list of the run that made this replay of it. Doing it twice changes nothing. */
export async function noteReturn(context: OperatorContext, row: LetterRow, generation: number): Promise<void> {
  const events = row.letter.history.filter((event) => event.generation === generation)
  const runId = events.find(({ event }) => event === 'replayed')?.runId
  // A run does not count a letter that it could not confirm as sent.
  if (!runId || events.some(({ event }) => event === 'reopened')) return
  await returns.replace(context, { name: `${runId}#${row.id}` }, { runId, id: row.id, position: positionOf(row) })
}

export async function countReturns(context: OperatorContext, runId: string, expected: number): Promise<number> {
  const partitions = SHARDS.map((shard) => partitionOf(runId, shard))
  let count = 0
  for await (const _ of queryShards(context, { index: 'letters', partitions, expected })) count++
  return count
}
