/** Removes from stored runs what they hold of erased letters: fixes, filters, reasons and examples of errors. */

import pMap from 'p-map'
import { excerpt } from '../../message/text.ts'
import { positionAt } from '../../store/letter-index.ts'
import type { Cleanup, MessageRow } from '../../store/message-row.ts'
import { chunks, groupBy } from '../chunks.ts'
import { AT_ONCE, type OperatorContext } from '../context.ts'
import { queryShards } from '../partitions.ts'
import { KEYS_PER_READ } from '../query/rows.ts'
import type { Seen } from '../records.ts'
import { runPartition, type StoredRun, storedRuns } from '../runs/stored-run.ts'

export interface Unfinished extends Cleanup {
  row: MessageRow
  erasedAt: number
}

/**
 * A run that is still going holds its progress in memory, and would write it back. So the result gives, for a row, the
 * runs to erase it from later, or nothing if no run that began before its erasure is still going.
 */
export async function eraseFromRuns(context: OperatorContext, unfinished: Unfinished[]) {
  const ids = new Set(unfinished.map(({ row }) => row.id))
  const concerns = concernOf(unfinished)
  const running: StoredRun[] = []
  for await (const runs of allRuns(context, ['running', 'ended'])) {
    running.push(...runs.flatMap(({ value }) => (value.progress.state === 'running' ? [value] : [])))
    const concerned = runs.filter(({ value }) => value.progress.state !== 'running' && concerns(value))
    await pMap(concerned, (run) => eraseRun(context, run, (id) => ids.has(id)), AT_ONCE)
  }
  const toErase = running.filter(concerns).map(({ runId }) => runId)
  const mayHold = ({ row, erasedAt }: Unfinished) =>
    running.some((run) => run.startedAt <= erasedAt && mayTouch(run, row.consumer))
  return (erasure: Unfinished) => (mayHold(erasure) ? toErase : undefined)
}

/** For `archiveRetention`. The rows leave the list of runs, and DynamoDB then deletes them. */
export async function expireRuns(context: OperatorContext, before: number): Promise<void> {
  for await (const runs of allRuns(context, ['ended'], positionAt(before))) {
    await pMap(runs, (run) => eraseRun(context, run, () => true, true), AT_ONCE)
  }
}

async function* allRuns(context: OperatorContext, kinds: ('running' | 'ended')[], below?: string) {
  // One list after the other, so that a run which ends meanwhile is met twice rather than missed.
  for (const kind of kinds) {
    const entries = queryShards(context, { index: 'letters', partitions: [runPartition(kind)], below, expected: 2000 })
    for await (const some of chunks(storedRuns.listed(context, entries), KEYS_PER_READ))
      yield some.map(({ seen }) => seen)
  }
}

/** Whether a run acted on one of the letters, has it as an example, or names the person. */
function concernOf(unfinished: Unfinished[]): (run: StoredRun) => boolean {
  const ids = new Set(unfinished.map(({ row }) => row.id))
  const runIds = new Set(unfinished.flatMap(({ runs }) => runs))
  const wordsByConsumer = Array.from(
    groupBy(unfinished, ({ row }) => row.consumer),
    ([consumer, own]) => ({
      consumer,
      words: [...new Set(own.flatMap(({ traces }) => traces?.words ?? []))].map(asInTitle),
    }),
  )
  return (run) => {
    const { failures, leftLetters } = run.progress
    if (runIds.has(run.runId) || [...failures, ...leftLetters].some(({ id }) => ids.has(id))) return true
    // The rest of a title is in our own words, such as "7 letters by id".
    const searchedFor = /\b(?:subject|text|contains) (.*)/s.exec(run.selection)?.[1]
    const text = [searchedFor, run.reason, run.cancelled?.reason].join('\n').toLowerCase()
    return wordsByConsumer.some(
      ({ consumer, words }) => mayTouch(run, consumer) && words.some((word) => hasWhole(text, word)),
    )
  }
}

function mayTouch({ consumers }: StoredRun, consumer: string): boolean {
  return consumers?.includes(consumer) ?? true
}

function asInTitle(word: string): string {
  return JSON.stringify(excerpt(word, 120)).slice(1, -1).toLowerCase()
}

/** The subject `7` is not in `order 17`. */
function hasWhole(text: string, word: string): boolean {
  for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + 1)) {
    if (!/\w/.test(`${text[at - 1] ?? ''}${text[at + word.length] ?? ''}`)) return true
  }
  return false
}

/** Who ran it, when, and its counts stay. */
async function eraseRun(
  context: OperatorContext,
  seen: Seen<StoredRun>,
  isErased: (id: string) => boolean,
  expired?: true,
) {
  await context.archive.deleteUnder(`runs/${seen.name}/`)
  await storedRuns.change(context, seen, ({ progress, cancelled, ...run }) => ({
    ...run,
    selection: 'erased',
    reason: undefined,
    cancelled: cancelled && { ...cancelled, reason: undefined },
    expiredAt: expired && context.host.now(),
    progress: {
      ...progress,
      stoppedBecause: progress.stoppedBecause && 'The reason has been erased.',
      trouble: undefined,
      failures: progress.failures.filter(({ id }) => !isErased(id)),
      leftLetters: progress.leftLetters.filter(({ id }) => !isErased(id)),
    },
  }))
}
