/** Deals with the replays and retries that will not arrive. */

import pMap from 'p-map'
import { HOUR, isFifo } from '../../settings.ts'
import { isLetter, type LetterRow } from '../../store/letter.ts'
import { type MessageRow, retryOf } from '../../store/message-row.ts'
import { reopenLetter } from '../../store/transitions/letters.ts'
import { markLost } from '../../store/transitions/waiting.ts'
import { isIn, isWaiting } from '../../store/where.ts'
import { AT_ONCE, type Deadline, type OperatorContext, ownConsumerNamed } from '../context.ts'
import { search } from '../query/search.ts'
import { isInArchive, type Waiting, waitingOn } from '../query/waiting.ts'
import { stopRetrying } from '../retries/on-request.ts'
import { lostBefore } from '../retries/overdue.ts'
import { release } from '../retries/release.ts'
import { noteRow } from '../table/indexes.ts'
import { inPagesOfRows, ROWS_AT_ONCE } from '../table/rows.ts'

export function reopenLostReplays(context: OperatorContext, deadline: Deadline, name: string) {
  const consumer = ownConsumerNamed(context, name)
  return reopenReplays(context, deadline, name, 'The replay never arrived.', () => lostBefore(context, consumer, HOUR))
}

/** A watched letter is replaying only until its send is recorded, and a run that cannot do that stops within the hour. */
export function reopenUnrecordedSends(context: OperatorContext, deadline: Deadline, name: string) {
  const reason = 'The send was never recorded. It may have been sent.'
  return reopenReplays(context, deadline, name, reason, async () => context.host.now() - HOUR)
}

/** Nothing receives from the queue of a removed consumer, so there is nothing to wait for. */
export function reopenOrphans(context: OperatorContext, deadline: Deadline, name: string) {
  const reason = 'Its consumer was removed before the replay had ended.'
  return reopenReplays(context, deadline, name, reason, async () => Number.POSITIVE_INFINITY)
}

/** Opens again the letters whose replays were due by the time that `cutoffOf` gives. */
async function reopenReplays(
  context: OperatorContext,
  deadline: Deadline,
  consumer: string,
  reason: string,
  cutoffOf: () => Promise<number>,
) {
  let reopened = 0
  const entries = search(context, { consumer, statuses: ['replaying'] }, { expected: ROWS_AT_ONCE })
  await inPagesOfRows(context, { entries }, deadline, async (rows) => {
    const cutoff = await cutoffOf()
    const isLost = (row: LetterRow) => row.letter.status === 'replaying' && lastExpected(row) <= cutoff
    const reopen = async (row: LetterRow) => noteRow(context, await reopenLetter(context, row, { reason }, isLost))
    const after = await pMap(rows.filter(isLetter).filter(isLost), reopen, AT_ONCE)
    reopened += after.filter(({ letter }) => letter?.history.at(-1)?.event === 'reopened').length
  })
  return { reopened }
}

/** The latest time at which the consumer was due to have the letter. */
function lastExpected(row: LetterRow): number {
  return Math.max(row.letter.history.at(-1)?.at ?? 0, row.mark?.until ?? 0, retryOf(row)?.dueAt ?? 0)
}

/**
 * A retry that never comes back would be counted for a month: its queue was purged, or it succeeded and its row could
 * not record that. So one that is long overdue is taken off the lists. Should it fail again, it is back on them.
 */
export async function forgetLostRetries(context: OperatorContext, deadline: Deadline, name: string): Promise<void> {
  const consumer = ownConsumerNamed(context, name)
  const cutoff = await lostBefore(context, consumer, HOUR, { mayBePostponed: true })
  const isWanted = ({ retry }: Waiting) => retry !== undefined && retry.dueAt <= cutoff
  const isLost = (row: MessageRow) => isWaiting(row) && row.verdict.dueAt <= cutoff && isIn(row, 'held', 'scheduled')
  async function forget(row: MessageRow): Promise<void> {
    if (!row.archived) await markLost(context, row, isLost)
    // One that was parked earlier is still in the archive, and can run. On a FIFO queue, its group's drain runs it.
    else if (!isFifo(consumer.queueArn)) await release(context, row, { kind: 'due' }, isLost)
  }
  for (const list of ['failing', 'retrying', 'parked'] as const) {
    const entries = waitingOn(context, name, list)
    await inPagesOfRows(context, { entries, isWanted }, deadline, (rows) => pMap(rows.filter(isLost), forget, AT_ONCE))
  }
}

/** Nothing will release what a consumer had parked before it was removed. As letters, they can be replayed to another. */
export async function giveUpOnOrphans(context: OperatorContext, deadline: Deadline, name: string): Promise<void> {
  const asked = { operator: { reason: 'Its consumer was removed while it was parked.' }, askedAt: context.began }
  const giveUp = (row: MessageRow) => stopRetrying(context, row, 'give-up', asked)
  const entries = waitingOn(context, name, 'parked')
  await inPagesOfRows(context, { entries, isWanted: isInArchive }, deadline, (rows) => pMap(rows, giveUp, AT_ONCE))
}
