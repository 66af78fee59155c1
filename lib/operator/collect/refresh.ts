/** Brings the table up to date with the DLQs, as far as a request needs and its time allows. */

import { didYouMean } from '../../spelling.ts'
import type { LetterRow } from '../../store/letter.ts'
import { operatorOf } from '../../store/message-row.ts'
import type { ListedRow } from '../../store/waiting.ts'
import { needsLetter } from '../../store/where.ts'
import type { Intake, Time } from '../api/fields.ts'
import type { Freshness } from '../api/status.ts'
import { chunks } from '../chunks.ts'
import { type OperatorContext, ownersNamed } from '../context.ts'
import { catchUp } from '../counters/catch-up.ts'
import { groupCounters } from '../counters/counters.ts'
import { pageOfGroups } from '../counters/summaries.ts'
import type { Filter } from '../query/filter.ts'
import { RequestError } from '../request-error.ts'
import { readListed } from '../table/rows.ts'
import { timeOf } from '../wording.ts'
import { collect } from './collect.ts'

/** Collects and counts. It long-polls even a DLQ that looks empty, because a count of zero reads as an all-clear. */
export async function refresh(context: OperatorContext): Promise<Freshness> {
  const { intake } = await collect(context, { deadline: context.budget.until('collect'), thorough: true })
  return { intake, countsBehind: !(await catchUp(context, context.budget.until('count'))) }
}

/**
 * Collects, and gives the filter for an answer that an operator may confirm. Unless the request has an `asOf`, that is
 * the time at which collecting ended: a letter that is still in a DLQ then is in neither the answer nor the change.
 */
export async function snapshot<Made extends Filter>(
  context: OperatorContext,
  asOf: Time | undefined,
  filterAsOf: (asOf: Time) => Promise<Made>,
): Promise<{ filter: Made; intake: Intake }> {
  const filter = await filterAsOf(asOf ?? timeOf(context.began))
  const intake = await refreshLetters(context, filter)
  return { filter: asOf ? filter : await filterAsOf(timeOf(context.host.now())), intake }
}

/** For an answer with no counts in it. It counts only if it has collected something, to spare the next caller. */
async function refreshLetters(context: OperatorContext, filter: Filter): Promise<Intake> {
  await requireGroup(context, filter)
  const { intake } = await collect(context, { deadline: context.budget.until('collect'), thorough: filter.erasable })
  if (intake.collected > 0) await catchUp(context, context.budget.until('count'))
  return intake
}

/** Refuses a group only when it is certain that none of its letters is still to be collected or counted. */
export async function requireGroup(context: OperatorContext, { group: id, statuses }: Filter): Promise<void> {
  // Only letters are counted by group.
  if (!id || statuses.includes('retrying') || statuses.includes('blocked')) return
  if (await groupCounters.read(context, id)) return
  const { drained } = await collect(context, { deadline: context.budget.until('collect') })
  const counted = await catchUp(context, context.budget.until('count'))
  if (!drained || !counted || (await groupCounters.read(context, id))) return
  const ids = (await pageOfGroups(context, { limit: 20 })).groups.map((group) => group.id)
  throw new RequestError(`There is no group "${id}". ${ids.length > 0 ? didYouMean(id, ids) : 'No letter is open.'}`)
}

/** Gives `keep(row)` for each id, so that ten thousand whole rows are never in memory. Refuses an unknown id. */
export function lettersById<Kept>(context: OperatorContext, ids: string[], keep: (row: LetterRow) => Kept) {
  return findByIds(context, ids, (row) => !row.standIn, keep)
}

/** The same, for any message that has failed. */
export function failedById<Kept>(context: OperatorContext, ids: string[], keep: (row: ListedRow) => Kept) {
  return findByIds(context, ids, (row) => !isInDeadLetterQueue(row), keep)
}

async function findByIds<Kept>(
  context: OperatorContext,
  ids: string[],
  isWanted: (row: ListedRow) => boolean,
  keep: (row: ListedRow) => Kept,
) {
  const missing = new Set(ids)
  const letters: Kept[] = []
  async function look(): Promise<void> {
    for await (const some of chunks([...missing], 1000)) {
      const keys = ownersNamed(context).flatMap((consumer) => some.map((id) => ({ consumer, id })))
      const rows = (await readListed(context, keys)).filter(isWanted)
      // A letter that has moved has a row under each consumer, and the latest generation is the letter.
      for (const row of rows.sort((a, b) => b.generation - a.generation)) {
        if (missing.delete(row.id)) letters.push(keep(row))
      }
    }
  }

  const { intake } = await collect(context, { deadline: context.budget.until('quickCollect') })
  await look()
  if (missing.size === 0) return { letters, intake }
  const again = await collect(context, { deadline: context.budget.until('findIds'), thorough: true })
  await look()
  if (missing.size > 0) throw noSuchLetter([...missing], again.intake)
  return { letters, intake: { ...again.intake, collected: intake.collected + again.intake.collected } }
}

export async function letterById(context: OperatorContext, id: string): Promise<ListedRow> {
  const { letters, intake } = await failedById(context, [id], (row) => row)
  if (!letters[0]) throw noSuchLetter([id], intake)
  return letters[0]
}

/** Dead, but not collected yet. A held message that an operator gave up is still on its work queue, so it is not. */
function isInDeadLetterQueue(row: ListedRow): boolean {
  return row.standIn !== undefined && needsLetter(row) && !operatorOf(row)
}

function noSuchLetter([first, ...others]: string[], { left, problems }: Intake): RequestError {
  const which = others.length > 0 ? `"${first}", nor ${others.length} more of those ids` : `"${first}"`
  const advice =
    left > 0 || problems.length > 0
      ? ['It may still be in a DLQ: ask again to collect more.', ...problems].join(' ')
      : 'A letter has the id that SQS first gave the message. {"action":"list"} shows them.'
  return new RequestError(`There is no letter ${which}. ${advice}`, 'NoSuchLetter')
}
