/** What is kept beside a watched queue's letters, to recognise and count the replays that come back. */

import { batcher } from '../../aws/batcher.ts'
import { DAY, QUEUE_RETENTION_MS, rowPrefix } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'
import { positionOf, SHARDS, shardOf } from '../../store/letter-index.ts'
import { compareAndSet, expiryAt, type RowType, readMany } from '../../store/rows.ts'
import type { OperatorContext } from '../context.ts'
import { queryShards } from '../table/indexes.ts'
import { records } from '../table/records.ts'
import { readLetters } from '../table/rows.ts'

/** The letters that were replayed with one content. A replay adds to it before each send, and the collector reads it. */
interface SentLetters {
  pk: string
  revision?: string
  /** Several letters can have the same content. */
  ids: string[]
  expiresAt: number
}

/** The most letters that a run has in flight at once. */
const MAX_IDS = 1000
/** A message may spend the longest retention period in its queue, and then another in the DLQ. */
const KEPT_MS = 2 * QUEUE_RETENTION_MS + DAY

const SENT_LETTERS: RowType<SentLetters> = {
  keyOf: ({ pk }) => pk,
  itemOf: ({ ids, expiresAt }) => ({ ids: JSON.stringify(ids), expiresAt }),
  rowOf: ({ pk, ids, expiresAt }) => ({ pk: String(pk), ids: JSON.parse(String(ids)), expiresAt: Number(expiresAt) }),
}

const keyOf = (consumer: string, identity: string) => `${rowPrefix(consumer)}sent#${identity}`

/** Returns a function that adds one letter. Letters with the same content share a write, so that they do not race. */
export function sentLetterNotes(context: OperatorContext, consumer: string) {
  const writers = new Map<string, (id: string) => Promise<unknown>>()

  function writerFor(pk: string) {
    return batcher<string>({ entries: MAX_IDS, bytes: 0, requests: 1 }, async (added) => {
      const expiresAt = expiryAt(context.host.now() + KEPT_MS)
      await compareAndSet(context, SENT_LETTERS, { pk, ids: [], expiresAt }, (row) => {
        return { ...row, ids: [...new Set([...added, ...row.ids])].slice(0, MAX_IDS), expiresAt }
      })
      return []
    })
  }

  return (identity: string, id: string) => {
    const write = writers.get(identity) ?? writerFor(keyOf(consumer, identity))
    writers.set(identity, write)
    return write(id)
  }
}

/** Reads the letters that were sent with any of these contents, and returns a lookup by content. */
export async function readSentLetters(context: OperatorContext, consumer: string, identities: string[]) {
  const pks = identities.map((identity) => keyOf(consumer, identity))
  const notes = new Map((await readMany(context, SENT_LETTERS, pks)).map(({ pk, ids }) => [pk, new Set(ids)]))
  const keys = [...notes.values()].flatMap((ids) => Array.from(ids, (id) => ({ consumer, id })))
  const rows = await readLetters(context, keys)
  return (identity: string): LetterRow[] => rows.filter(({ id }) => notes.get(keyOf(consumer, identity))?.has(id))
}

/**
 * A list, for each run, of the letters that it sent to a watched queue and that came back. A run stops looking at a
 * letter once its wait is over, so this is how its receipt learns of one that comes back later.
 */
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
