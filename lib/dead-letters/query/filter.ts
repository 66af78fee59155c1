import type { LetterRow, LetterStatus } from '../../store/letter.ts'
import { entryOf, type IndexEntry, positionAt, positionOf, SHARDS, shelfOf } from '../../store/letter-index.ts'
import type { RowKey } from '../../store/message-rows.ts'
import { NO_LETTERS } from '../counters/tallies.ts'
import { type Deadline, type Desk, ownersNamed } from '../desk.ts'
import { portions } from '../portions.ts'
import type { RunOutcome, Where } from '../protocol.ts'
import { scan } from '../shelves.ts'
import { KEYS_PER_READ, readLetters } from './rows.ts'
import { outcomeIn } from './run-outcome.ts'

export type TimeField = 'since' | 'until' | 'diedSince' | 'diedUntil'

/** A `Where` with its defaults filled in and its times fixed. */
export interface Filter extends Omit<Where, 'status' | TimeField>, Partial<Record<TimeField, number>> {
  statuses: LetterStatus[]
  /** Leaves out what was opened after this. */
  asOf?: number
  inRun?: InRun
}

/** The letters of one run, which selected them by `ids` or by the filter `selected`. */
interface InRun {
  runId: string
  outcome?: RunOutcome
  ids?: string[]
  selected?: Filter
  now: number
}

export interface Candidate extends RowKey {
  position: string
}

export interface Search {
  /** The position to go on from. */
  after?: string
  descending?: boolean
  expected: number
}

/** Every letter on the filter's shelves, so that a caller can stop in time however few of them match. */
export function search(desk: Desk, filter: Filter, from: Search) {
  const entries = searchIndex(desk, filter, from)
  return filter.inRun ? checkRows(desk, filter, entries) : entries
}

/** For a filter that the index cannot decide. */
async function* checkRows(desk: Desk, filter: Filter, entries: ReturnType<typeof searchIndex>) {
  for await (const some of portions(entries, KEYS_PER_READ)) {
    const rows = await readLetters(
      desk,
      some.filter(({ matches }) => matches),
    )
    const matching = new Set(rows.filter((row) => rowMatches(row, filter)).map(({ id }) => id))
    yield* some.map((entry) => ({ ...entry, matches: matching.has(entry.id) }))
  }
}

async function* searchIndex(desk: Desk, filter: Filter, { after, descending, expected }: Search) {
  const owners = filter.group ? [filter.group] : ownersNamed(desk, filter.consumer)
  const shelves = owners.flatMap((owner) =>
    filter.statuses.flatMap((status) => SHARDS.map((shard) => shelfOf(owner, status, shard))),
  )
  const lows = [positionAt(filter.since ?? 0), descending ? undefined : after]
  const ends = [filter.until, filter.diedUntil].flatMap((end) => (end === undefined ? [] : [positionAt(end)]))
  const highs = [...ends, descending ? after : undefined]
  const range = { above: lows.filter(Boolean).sort().at(-1), below: highs.filter(Boolean).sort().at(0) }
  const index = filter.group ? 'groups' : 'letters'
  const matches = matcherOf(filter)
  for await (const { position, summary } of scan(desk, { index, shelves, ...range, descending, expected })) {
    const entry: IndexEntry = JSON.parse(summary)
    yield {
      consumer: entry.consumer,
      id: entry.id,
      position,
      openedAt: entry.openedAt,
      matches: matches(entry, position),
    }
  }
}

/** The matches that come next, and where to go on if there may be more. */
export async function nextMatches(desk: Desk, filter: Filter, from: Search, deadline: Deadline) {
  const candidates: Candidate[] = []
  let passed: string | undefined
  // Two more than wanted: the one that the page before ended on, and one that shows whether there are more.
  for await (const entry of search(desk, filter, { ...from, expected: from.expected + 2 })) {
    const full = entry.matches && candidates.length === from.expected
    if (full || (passed && !entry.matches && deadline())) return { candidates, goOnFrom: passed }
    if (entry.matches) candidates.push(entry)
    passed = entry.position
  }
  return { candidates, goOnFrom: undefined }
}

export async function countMatches(desk: Desk, filter: Filter, deadline: Deadline) {
  let count = 0
  for await (const { matches } of search(desk, filter, { expected: Number.POSITIVE_INFINITY })) {
    if (deadline()) return { count, exact: false }
    if (matches) count++
  }
  return { count, exact: true }
}

/** Counts each status apart, and also the matches that were opened after `asOf`. */
export async function countByStatus(desk: Desk, { asOf, ...filter }: Filter & { asOf: number }, deadline: Deadline) {
  const total = { newer: 0, exact: true, byStatus: { ...NO_LETTERS } }
  async function count(status: LetterStatus): Promise<void> {
    const entries = search(desk, { ...filter, statuses: [status] }, { expected: Number.POSITIVE_INFINITY })
    for await (const { matches, openedAt } of entries) {
      total.exact &&= !deadline()
      if (!total.exact) return
      if (matches && openedAt > asOf) total.newer++
      else if (matches) total.byStatus[status]++
    }
  }
  await Promise.all(filter.statuses.map(count))
  return { ...total, count: Object.values(total.byStatus).reduce((sum, each) => sum + each) }
}

export function rowMatches(row: LetterRow, filter: Filter): boolean {
  const { status, group } = row.letter
  return (
    filter.statuses.includes(status) &&
    group.id === (filter.group ?? group.id) &&
    matcherOf(filter)(entryOf(row), positionOf(row)) &&
    (!filter.inRun || isInRun(row, filter.inRun))
  )
}

function isInRun(row: LetterRow, { runId, outcome: wanted, ids, selected, now }: InRun): boolean {
  if (row.letter.movedTo) return false
  const outcome = outcomeIn(runId, row, now)
  if (outcome) return !wanted || wanted === outcome || (wanted === 'taken' && outcome !== 'notTaken')
  return (!wanted || wanted === 'notTaken') && (selected ? rowMatches(row, selected) : Boolean(ids?.includes(row.id)))
}

const EXACT_FIELDS = ['consumer', 'class', 'subject', 'version'] as const

function matcherOf(filter: Filter): (entry: IndexEntry, position: string) => boolean {
  const { diedSince = 0, diedUntil = Number.POSITIVE_INFINITY } = filter
  const text = filter.text?.toLowerCase() ?? ''
  const terms = termsOf(text)
  return (entry, position) =>
    EXACT_FIELDS.every((field) => filter[field] === undefined || filter[field] === entry[field]) &&
    entry.openedAt <= (filter.asOf ?? entry.openedAt) &&
    !filter.except?.includes(entry.id) &&
    deathsOf(entry, position).some((at) => at >= diedSince && at < diedUntil) &&
    (terms.every((term) => entry.text.includes(term)) || entry.id.toLowerCase().includes(text))
}

/** An entry of the first release has no list of deaths, but a letter that died again was opened again then. */
function deathsOf({ diedAgainAt, openedAt }: IndexEntry, position: string): number[] {
  return [Number.parseInt(position, 10), ...(diedAgainAt ?? [openedAt])]
}

/** Words and quoted phrases, without the punctuation that a list puts around a name, a code or a masked id. */
function termsOf(text: string): string[] {
  const terms = Array.from(text.matchAll(/"([^"]+)"|[^\s():*…]+/g), ([word, phrase]) => phrase ?? word)
  return terms.length > 0 ? terms : [text]
}
