import type { LetterRow, LetterStatus } from '../../store/letter.ts'
import { entryOf, type IndexEntry, positionAt, SHARDS, shelfOf } from '../../store/letter-index.ts'
import type { RowKey } from '../../store/message-rows.ts'
import { consumersNamed, type Deadline, type Desk } from '../desk.ts'
import type { Where } from '../protocol.ts'
import { scan } from '../shelves.ts'

/** A `Where` with its defaults filled in and its times fixed. */
export interface Filter extends Omit<Where, 'status' | 'since' | 'until'> {
  statuses: LetterStatus[]
  since?: number
  until?: number
  /** Leaves out what was opened after this. */
  asOf?: number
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
export async function* search(desk: Desk, filter: Filter, { after, descending, expected }: Search) {
  const owners = filter.group ? [filter.group] : consumersNamed(desk, filter.consumer).map(({ name }) => name)
  const shelves = owners.flatMap((owner) =>
    filter.statuses.flatMap((status) => SHARDS.map((shard) => shelfOf(owner, status, shard))),
  )
  const lows = [positionAt(filter.since ?? 0), descending ? undefined : after]
  const highs = [filter.until === undefined ? undefined : positionAt(filter.until), descending ? after : undefined]
  const range = { above: lows.filter(Boolean).sort().at(-1), below: highs.filter(Boolean).sort().at(0) }
  const index = filter.group ? 'groups' : 'letters'
  for await (const { position, summary } of scan(desk, { index, shelves, ...range, descending, expected })) {
    const entry: IndexEntry = JSON.parse(summary)
    yield { consumer: entry.consumer, id: entry.id, position, matches: entryMatches(entry, filter) }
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

export function rowMatches(row: LetterRow, filter: Filter): boolean {
  const { status, group } = row.letter
  return (
    filter.statuses.includes(status) && group.id === (filter.group ?? group.id) && entryMatches(entryOf(row), filter)
  )
}

const EXACT_FIELDS = ['consumer', 'class', 'subject', 'version'] as const

function entryMatches(entry: IndexEntry, filter: Filter): boolean {
  const text = filter.text?.toLowerCase()
  return (
    EXACT_FIELDS.every((field) => filter[field] === undefined || filter[field] === entry[field]) &&
    entry.openedAt <= (filter.asOf ?? entry.openedAt) &&
    (text === undefined || entry.text.includes(text) || entry.id.toLowerCase().includes(text))
  )
}
