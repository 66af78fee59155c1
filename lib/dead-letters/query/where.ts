import { millisecondsOf } from '../../duration.ts'
import { SECOND } from '../../settings.ts'
import { didYouMean } from '../../spelling.ts'
import { LETTER_STATUSES } from '../../store/letter.ts'
import { collect } from '../collect/collect.ts'
import { catchUp } from '../counters/catch-up.ts'
import { groupTallies } from '../counters/tallies.ts'
import { consumersNamed, type Desk } from '../desk.ts'
import type { LetterStatus, Where } from '../protocol.ts'
import { Refusal } from '../refusal.ts'
import type { Filter } from './filter.ts'
import { pageOfGroups } from './groups.ts'

const DATE_OR_ZONED_TIME = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d))?$/

export async function filterOf(desk: Desk, where: Where = {}, usual: LetterStatus = 'open'): Promise<Filter> {
  const { status = usual, since, until, ...rest } = where
  consumersNamed(desk, where.consumer)
  const times = { since: timeIn(desk, since, 'where.since'), until: timeIn(desk, until, 'where.until') }
  if ((times.since ?? 0) >= (times.until ?? Number.POSITIVE_INFINITY)) {
    throw new Refusal(`where.since ("${since}") is not before where.until ("${until}"), so nothing could match.`)
  }
  if (where.group) await requireGroup(desk, where.group)
  return { ...rest, ...times, statuses: status === 'any' ? [...LETTER_STATUSES] : [status] }
}

/** `name` is the field, for the refusal. */
export function timeIn(desk: Desk, text: string | undefined, name: string): number | undefined {
  if (text === undefined) return undefined
  if (/^\d+(\.\d+)?(ms|[smhd])$/.test(text)) return desk.began - millisecondsOf(text, name)
  const [, date] = DATE_OR_ZONED_TIME.exec(text) ?? []
  const time = Date.parse(text)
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
