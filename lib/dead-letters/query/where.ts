import { millisecondsOf } from '../../duration.ts'
import { SECOND } from '../../settings.ts'
import { didYouMean } from '../../spelling.ts'
import { LETTER_STATUSES } from '../../store/letter.ts'
import { collect } from '../collect/collect.ts'
import { catchUp } from '../counters/catch-up.ts'
import { groupTallies } from '../counters/tallies.ts'
import { type Desk, ownersNamed } from '../desk.ts'
import type { LetterStatus, Where } from '../protocol.ts'
import { Refusal } from '../refusal.ts'
import type { Filter, TimeField } from './filter.ts'
import { pageOfGroups } from './groups.ts'

const DATE_OR_ZONED_TIME = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+ ]\d\d:?\d\d))?$/
/** A query string turns the plus of `+05:30` into a space. */
const ZONE_FROM_URL = /(?<=:\d\d(\.\d+)?) /

interface FilterOptions {
  /** What a `where` with no status means. @default 'open' */
  status?: LetterStatus
  /** Leaves out what was opened later, and relative times count from it. @default when the invocation began */
  asOf?: string
}

export async function filterOf(desk: Desk, where: Where = {}, options: FilterOptions = {}) {
  const { status = options.status ?? 'open', since, until, diedSince, diedUntil, ...rest } = where
  ownersNamed(desk, where.consumer)
  const asOf = Math.min(timeIn(options.asOf, 'asOf', desk.began) ?? desk.began, desk.began)
  const times = { ...range(where, 'since', 'until', asOf), ...range(where, 'diedSince', 'diedUntil', asOf) }
  if (where.group) await requireGroup(desk, where.group)
  return { ...rest, ...times, asOf, statuses: status === 'any' ? [...LETTER_STATUSES] : [status] } satisfies Filter
}

function range(where: Where, from: TimeField, to: TimeField, now: number): Pick<Filter, TimeField> {
  const [start, end] = [from, to].map((field) => timeIn(where[field], `where.${field}`, now))
  if ((start ?? 0) >= (end ?? Number.POSITIVE_INFINITY)) {
    throw new Refusal(
      `where.${from} ("${where[from]}") is not before where.${to} ("${where[to]}"), so nothing could match.`,
    )
  }
  return { [from]: start, [to]: end }
}

/** `name` is the field, for the refusal. */
export function timeIn(text: string | undefined, name: string, now: number): number | undefined {
  if (text === undefined) return undefined
  if (/^\d+(\.\d+)?(ms|[smhd])$/.test(text)) return now - millisecondsOf(text, name)
  const [, date] = DATE_OR_ZONED_TIME.exec(text) ?? []
  const time = Date.parse(text.replace(ZONE_FROM_URL, '+'))
  // Date.parse takes 30 February for a day in March.
  if (date && !Number.isNaN(time) && new Date(date).toISOString().startsWith(date)) return time
  throw new Refusal(
    `${name} is "${text}". Write a date ("2027-01-31"), a time with its zone ("2027-01-31T03:00Z"), ` +
      `or how long ago ("90m", "2h", "7d").`,
  )
}

async function requireGroup(desk: Desk, id: string): Promise<void> {
  if (await groupTallies.read(desk, id)) return
  // Its letters may still be in the DLQ, or not be counted yet.
  const { drained } = await collect(desk, { deadline: desk.deadline(5 * SECOND) })
  const counted = await catchUp(desk, desk.deadline(10 * SECOND))
  if (!drained || !counted || (await groupTallies.read(desk, id))) return
  const ids = (await pageOfGroups(desk, { limit: 20 })).groups.map((group) => group.id)
  throw new Refusal(`There is no group "${id}". ${ids.length > 0 ? didYouMean(id, ids) : 'No letter is open.'}`)
}
