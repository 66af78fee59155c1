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
 * Erases the ended runs that concern these letters. A run that is still going holds its progress in memory, and would
 * write it back, so it is left for later. The result gives those runs' ids for a letter, or nothing if it need not wait.
 */
export async function eraseFromRuns(context: OperatorContext, unfinished: Unfinished[]) {
  const ids = new Set(unfinished.map(({ row }) => row.id))
  const concerns = concernOf(unfinished)
  const erased = (run: StoredRun) => withoutLetters(run, (id) => ids.has(id))
  const running: StoredRun[] = []
  for await (const runs of everyRun(
    context,
    unfinished.flatMap(({ runs }) => runs),
  )) {
    running.push(...runs.map(({ value }) => value).filter(isRunning))
    const concerned = runs.filter(({ value }) => !isRunning(value) && concerns(value))
    await pMap(concerned, (run) => eraseRun(context, run, erased), AT_ONCE)
  }
  const toEraseLater = running.filter(concerns).map(({ runId }) => runId)
  return ({ row, erasedAt }: Unfinished): string[] | undefined => {
    const mayHaveReadIt = (run: StoredRun) => run.startedAt <= erasedAt && mayTouch(run, row.consumer)
    return running.some(mayHaveReadIt) ? toEraseLater : undefined
  }
}

/** For `archiveRetention`. The rows leave the list of runs, and DynamoDB then deletes them. */
export async function expireRuns(context: OperatorContext, before: number): Promise<void> {
  const expired = (run: StoredRun) => ({ ...withoutLetters(run, () => true), expiredAt: context.host.now() })
  for await (const runs of listedRuns(context, 'ended', positionAt(before))) {
    await pMap(runs, (run) => eraseRun(context, run, expired), AT_ONCE)
  }
}

/** Some at a time. Those with a known id are read by it, because the index may not show them yet. */
async function* everyRun(context: OperatorContext, knownIds: string[]): AsyncGenerator<Seen<StoredRun>[]> {
  const known = await storedRuns.readMany(context, [...new Set(knownIds)])
  yield [...known.values()]
  // In this order, a run that ends meanwhile is met twice rather than missed.
  for (const kind of ['running', 'ended'] as const) {
    for await (const runs of listedRuns(context, kind)) yield runs.filter(({ name }) => !known.has(name))
  }
}

async function* listedRuns(context: OperatorContext, kind: 'running' | 'ended', below?: string) {
  const entries = queryShards(context, { index: 'letters', partitions: [runPartition(kind)], below, expected: 2000 })
  for await (const some of chunks(storedRuns.listed(context, entries), KEYS_PER_READ)) {
    yield some.map(({ seen }) => seen)
  }
}

/** Whether a run acted on one of the letters, has it as an example, or names the person. */
function concernOf(unfinished: Unfinished[]): (run: StoredRun) => boolean {
  const ids = new Set(unfinished.map(({ row }) => row.id))
  const runIds = new Set(unfinished.flatMap(({ runs }) => runs))
  const names = [...groupBy(unfinished, ({ row }) => row.consumer)].map(([consumer, own]) => {
    const words = own.flatMap(({ traces }) => traces?.words ?? [])
    return { consumer, pattern: anyOfWords([...words, ...words.map(asInTitle)]) }
  })
  return (run) => {
    // A run that selects the letters of an earlier one keeps a copy of that one's filter and fix.
    const earlierRun = /\brun ([\w-]+)/.exec(run.selection)?.[1] ?? ''
    const examples = [...run.progress.failures, ...run.progress.leftLetters]
    return (
      runIds.has(run.runId) ||
      runIds.has(earlierRun) ||
      examples.some(({ id }) => ids.has(id)) ||
      names.some(({ consumer, pattern }) => mayTouch(run, consumer) && typedTextOf(run).match(pattern))
    )
  }
}

/** What operators typed. The rest of a title is in our own words, such as "7 letters by id". */
function typedTextOf({ selection, reason, cancelled }: StoredRun): string {
  const searchedFor = /\b(?:subject|text|contains) (.*)/s.exec(selection)?.[1]
  return [searchedFor, reason, cancelled?.reason].join('\n')
}

/** Matches any of the words in any case, but only whole: the subject `7` is not in `order 17`. */
export function anyOfWords(words: string[]): RegExp {
  const longestFirst = [...new Set(words)].filter(Boolean).sort((a, b) => b.length - a.length)
  const escaped = longestFirst.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
  const nothing = '(?!)'
  return new RegExp(`(?<!\\w)(?:${escaped.join('|') || nothing})(?!\\w)`, 'gi')
}

function asInTitle(word: string): string {
  return JSON.stringify(excerpt(word, 120)).slice(1, -1)
}

function isRunning({ progress }: StoredRun): boolean {
  return progress.state === 'running'
}

function mayTouch({ consumers }: StoredRun, consumer: string): boolean {
  return consumers?.includes(consumer) ?? true
}

async function eraseRun(context: OperatorContext, seen: Seen<StoredRun>, erased: (run: StoredRun) => StoredRun) {
  await context.archive.deleteUnder(`runs/${seen.name}/`)
  await storedRuns.change(context, seen, erased)
}

/** The run without its free text, and without these letters as examples. Who ran it, when, and its counts stay. */
function withoutLetters({ progress, cancelled, ...run }: StoredRun, isErased: (id: string) => boolean): StoredRun {
  return {
    ...run,
    selection: 'erased',
    reason: undefined,
    cancelled: cancelled && { ...cancelled, reason: undefined },
    progress: {
      ...progress,
      stoppedBecause: progress.stoppedBecause && 'The reason has been erased.',
      trouble: undefined,
      failures: progress.failures.filter(({ id }) => !isErased(id)),
      leftLetters: progress.leftLetters.filter(({ id }) => !isErased(id)),
    },
  }
}
