/** Finds the runs that may hold something of a person. Nothing here writes. */

import pMap from 'p-map'
import { groupBy } from '../../lists.ts'
import { nameTestFor } from '../../message/text.ts'
import { type Cleanup, firstFailureOf, type MessageRow } from '../../store/message-row.ts'
import { covers, unconfined } from '../access/scope.ts'
import { chunks } from '../chunks.ts'
import type { OperatorContext } from '../context.ts'
import type { Filter } from '../query/filter.ts'
import { type RunSpec, readSpec } from '../runs/spec.ts'
import { isErased, runPartition, type StoredRun, storedRuns } from '../runs/state.ts'
import { queryShards } from '../table/indexes.ts'
import type { Seen } from '../table/records.ts'
import { KEYS_PER_READ } from '../table/rows.ts'

export interface Unfinished extends Cleanup {
  row: MessageRow
  erasedAt: number
}

/** Someone who is being erased: their messages, and the words by which they were searched for. */
export interface Person {
  unfinished: Unfinished[]
  searchedFor: readonly string[]
}

/** A spec may hold a body of 1 MiB. */
const SPECS_AT_ONCE = { concurrency: 20 }

/**
 * `concerned` has the runs to erase, by id, each with whether its reason names the person. `running` has every run that
 * is still going.
 */
export async function findRuns(caller: OperatorContext, person: Person) {
  const context = unconfined(caller)
  const holdsTheirs = messageTestFor(person.unfinished)
  const testsOf = nameTestsFor(caller, person)
  const concerned = new Map<string, { isInReason: boolean }>()
  const copies: string[][] = []
  const running: StoredRun[] = []

  async function examine({ value: run }: Seen<StoredRun>): Promise<void> {
    const spec = isErased(run) && !run.erasing ? undefined : await readSpec(context, run.orderKey)
    const { namesThem, isTheirSubject } = testsOf(run)
    const isAboutThem =
      filtersIn(spec).some(isTheirSubject) || namesThem(run.reason, run.cancelled?.reason, ...typedIn(spec))
    if (run.erasing || holdsTheirs(run, spec) || isAboutThem) {
      concerned.set(run.runId, { isInReason: namesThem(run.reason) })
    }
    // A run that selects by an earlier one keeps a copy of that one's filter, and `restOf` of its fix too.
    const earlier = filtersIn(spec).flatMap(({ inRun }) => inRun?.runId ?? [])
    if (earlier.length > 0) copies.push([run.runId, ...earlier])
    if (run.progress.state === 'running') running.push(run)
  }

  const knownIds = person.unfinished.flatMap(({ runs }) => runs)
  for await (const runs of everyRun(context, knownIds)) await pMap(runs, examine, SPECS_AT_ONCE)
  for (const runId of withRelatives(concerned.keys(), copies)) {
    if (!concerned.has(runId)) concerned.set(runId, { isInReason: false })
  }
  return { concerned, running }
}

/** The ids, and all that are joined to one of them through any chain of these families. */
function withRelatives(ids: Iterable<string>, families: string[][]): Set<string> {
  const memberships = families.flatMap((family) => family.map((id) => ({ id, family })))
  const byMember = groupBy(memberships, ({ id }) => id)
  const found = new Set(ids)
  // A set's iterator also visits what is added meanwhile.
  for (const id of found) {
    for (const relative of byMember.get(id)?.flatMap(({ family }) => family) ?? []) found.add(relative)
  }
  return found
}

/** Whether a run acted on one of the messages, named it, has it as an example, or has its group's name in its title. */
function messageTestFor(unfinished: Unfinished[]) {
  const ids = new Set(unfinished.map(({ row }) => row.id))
  const runIds = new Set(unfinished.flatMap(({ runs }) => runs))
  // `archiveRetention` takes a group's old letters, and leaves alone the runs on its new ones.
  const asked = unfinished.filter(({ row }) => !row.letter?.history.some(({ expired }) => expired))
  const groups = new Set(asked.flatMap(({ traces }) => traces?.groups ?? []))
  return (run: StoredRun, spec?: RunSpec): boolean => {
    const named = spec && 'named' in spec.selection ? spec.selection.named : []
    const filters = filtersIn(spec)
    return (
      runIds.has(run.runId) ||
      [...named, ...run.progress.failures, ...run.progress.leftLetters].some(({ id }) => ids.has(id)) ||
      filters.some(({ group }) => group && groups.has(group)) ||
      filters.some((filter) => unfinished.some(({ row }) => mayHaveRetried(run, filter, row)))
    )
  }
}

/**
 * A retry leaves no lasting sign on its message, so this asks whether the run went past it. One that selects by subject
 * is found by that word.
 */
function mayHaveRetried(run: StoredRun, { subject }: Filter, row: MessageRow): boolean {
  if (run.action !== 'retry' || subject || !mayTouch(run, row.consumer)) return false
  const { first = '', cursor = '' } = run.progress
  const failedAt = firstFailureOf(row)
  return failedAt !== undefined && Number.parseInt(first, 10) <= failedAt && failedAt <= Number.parseInt(cursor, 10)
}

/** A subject counts only in the runs that could touch its consumer, and a search only in those that the caller sees. */
function nameTestsFor(caller: OperatorContext, { unfinished, searchedFor }: Person) {
  const testsFor = (words: readonly string[]) => ({ words: new Set(words), isIn: nameTestFor(words) })
  const searched = testsFor(searchedFor)
  const byConsumer = Array.from(
    groupBy(unfinished, ({ row }) => row.consumer),
    ([consumer, own]) => ({ consumer, ...testsFor(own.flatMap(({ traces }) => traces?.words ?? [])) }),
  )
  return (run: StoredRun) => {
    const ofConsumers = byConsumer.filter(({ consumer }) => mayTouch(run, consumer))
    const tests = covers(caller, run.consumers) ? [searched, ...ofConsumers] : ofConsumers
    return {
      namesThem: (...texts: (string | undefined)[]) => tests.some(({ isIn }) => isIn(...texts)),
      isTheirSubject: ({ subject }: Filter) => subject !== undefined && tests.some(({ words }) => words.has(subject)),
    }
  }
}

/** The free text that an operator typed into a run's filter and fix. */
function typedIn(spec: RunSpec | undefined): (string | undefined)[] {
  const searches = filtersIn(spec).flatMap(({ text, contains }) => [text, contains])
  return [...searches, spec?.body, ...(spec?.patch ?? []).map(({ value }) => value)]
}

/** A run's own filter, then those of the earlier runs that it selects by. */
function filtersIn(spec: RunSpec | undefined): Filter[] {
  const withEarlier = (filter?: Filter): Filter[] => (filter ? [filter, ...withEarlier(filter.inRun?.selected)] : [])
  return withEarlier(spec && 'filter' in spec.selection ? spec.selection.filter : undefined)
}

export function mayTouch({ consumers }: StoredRun, consumer: string): boolean {
  return consumers?.includes(consumer) ?? true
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

export async function* listedRuns(context: OperatorContext, kind: 'running' | 'ended', below?: string) {
  const entries = queryShards(context, { index: 'letters', partitions: [runPartition(kind)], below, expected: 2000 })
  for await (const some of chunks(storedRuns.listed(context, entries), KEYS_PER_READ)) {
    yield some.map(({ seen }) => seen)
  }
}
