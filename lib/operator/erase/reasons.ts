/** A run writes its reason into every letter that it takes, whoever's that is. This finds and removes those copies. */

import pMap from 'p-map'
import type { MessageRow } from '../../store/message-row.ts'
import type { RowKey } from '../../store/message-rows.ts'
import { hasReasonOf, removeReason } from '../../store/transitions/erasure.ts'
import { MESSAGE_STATUSES } from '../../store/waiting.ts'
import { confinedTo } from '../access/scope.ts'
import { chunks } from '../chunks.ts'
import { AT_ONCE, type Deadline, type OperatorContext } from '../context.ts'
import { search } from '../query/search.ts'
import { readSpec } from '../runs/spec.ts'
import type { StoredRun } from '../runs/state.ts'
import { ROWS_AT_ONCE, readManyRows } from '../table/rows.ts'

/** False if time ran out first. */
export async function removeReasonFromLetters(context: OperatorContext, run: StoredRun, deadline: Deadline) {
  const remove = (seen: MessageRow) => removeReason(context, seen, run.runId)
  for await (const keys of chunks(mayHaveTaken(context, run), ROWS_AT_ONCE)) {
    await pMap(await readManyRows(context, keys), remove, AT_ONCE)
    if (keys.length === ROWS_AT_ONCE && deadline()) return false
  }
  return true
}

/** Nothing, if time ran out first. */
export async function isReasonInLetters(context: OperatorContext, run: StoredRun, deadline: Deadline) {
  for await (const keys of chunks(mayHaveTaken(context, run), ROWS_AT_ONCE)) {
    if ((await readManyRows(context, keys)).some((row) => hasReasonOf(row, run.runId))) return true
    if (keys.length === ROWS_AT_ONCE && deadline()) return undefined
  }
  return false
}

/** The messages that the run named, or else all that are in the part of the index that it went through. */
async function* mayHaveTaken(context: OperatorContext, run: StoredRun): AsyncGenerator<RowKey> {
  const { action, orderKey, consumers, startedAt, progress } = run
  if (action === 'retry' || !progress.cursor) return
  const selection = (await readSpec(context, orderKey))?.selection
  if (selection && 'named' in selection) {
    // A letter that was moved has a row under each consumer.
    return yield* selection.named.flatMap(({ id, consumer: own }) =>
      (consumers ?? [own]).map((consumer) => ({ consumer, id })),
    )
  }
  const spans = [
    { since: Number.parseInt(progress.first ?? '0', 10), until: Number.parseInt(progress.cursor, 10) + 1 },
    // A message that the run made a letter has its place in the index from then.
    { since: startedAt, until: (progress.endedAt ?? startedAt) + 1 },
  ]
  for (const span of spans) {
    const filter = { ...span, statuses: [...MESSAGE_STATUSES], erasable: true }
    yield* search(confinedTo(context, consumers), filter, { expected: ROWS_AT_ONCE })
  }
}
