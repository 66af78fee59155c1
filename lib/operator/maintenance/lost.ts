/** What the hourly sweep does for messages that have failed and are no letters. */

import pMap from 'p-map'
import { DAY, HOUR, isFifo, type Registration } from '../../settings.ts'
import { deleteArchived, deleteOriginal } from '../../store/archive.ts'
import { type MessageRow, retryOf } from '../../store/message-row.ts'
import { markBodyDeleted, markLost } from '../../store/transitions/waiting.ts'
import { waitingListOf } from '../../store/waiting.ts'
import { chunks } from '../chunks.ts'
import { AT_ONCE, type Deadline, type OperatorContext, ownersNamed } from '../context.ts'
import { pausedUntil } from '../pause.ts'
import { isInArchive, waitingOn } from '../query/waiting.ts'
import { stopRetrying } from '../retries/on-request.ts'
import { release } from '../retries/release.ts'
import { readManyRows } from '../table/rows.ts'

/**
 * Deletes the bodies of messages that waited in the archive and then finished. They never became letters, so nothing
 * else would show or erase them. False if time ran out.
 */
export async function deleteFinished(context: OperatorContext, deadline: Deadline): Promise<boolean> {
  const isFinished = (row: MessageRow) => waitingListOf(row) === 'finished'
  async function remove(seen: MessageRow): Promise<void> {
    // Only a message that was blocked can have edits, and finding those takes one more request.
    await (seen.blockedAt || seen.fix ? deleteArchived : deleteOriginal)(context, seen)
    await markBodyDeleted(context, seen)
  }
  for (const consumer of ownersNamed(context)) {
    for await (const entries of chunks(waitingOn(context, consumer, 'finished'), 1000)) {
      if (deadline()) return false
      await pMap((await readManyRows(context, entries)).filter(isFinished), remove, AT_ONCE)
    }
  }
  return true
}

/**
 * A retry that never comes back would be counted for a month: its queue was purged, or it succeeded and its row could
 * not record that. So one that is long overdue is taken off the lists. Should it fail again, it is back on them.
 */
export async function forgetLostRetries(context: OperatorContext, consumer: Registration, deadline: Deadline) {
  const { name, queueUrl, queueArn } = consumer
  const { visible, inFlight } = await context.queue(queueUrl).depth()
  // On a queue that is not empty, it may be behind a backlog, or postponed.
  const lostBefore = context.host.now() - (visible + inFlight > 0 ? DAY : HOUR)
  if ((await pausedUntil(context, [name])) > lostBefore) return
  const isLost = (row: MessageRow) => {
    const retry = retryOf(row)
    return retry !== undefined && !row.letter && !retry.parked && !retry.blocked && retry.dueAt < lostBefore
  }
  async function forget(seen: MessageRow): Promise<unknown> {
    // One that was parked earlier is still in the archive, and can run. On a FIFO queue, its group's drain runs it.
    if (seen.archived) return isFifo(queueArn) || release(context, seen, { kind: 'due' }, isLost)
    return markLost(context, seen, isLost)
  }
  for (const list of ['failing', 'retrying', 'parked'] as const) {
    for await (const entries of chunks(waitingOn(context, name, list), 1000)) {
      if (deadline()) return
      const overdue = entries.filter(({ retry }) => retry && retry.dueAt < lostBefore)
      await pMap((await readManyRows(context, overdue)).filter(isLost), forget, AT_ONCE)
    }
  }
}

/**
 * Nothing will release what a consumer had parked before it was removed, or rolled back to the first release. As
 * letters, those messages can be replayed, to it or to another.
 */
export async function giveUpOnOrphans(context: OperatorContext, deadline: Deadline): Promise<void> {
  const operator = { reason: 'Its consumer was removed or rolled back while it was parked.' }
  const giveUp = (row: MessageRow) => stopRetrying(context, row, 'give-up', { operator, askedAt: context.began })
  for (const consumer of context.removed) {
    for await (const entries of chunks(waitingOn(context, consumer, 'parked'), 1000)) {
      if (deadline()) return
      await pMap(await readManyRows(context, entries.filter(isInArchive)), giveUp, AT_ONCE)
    }
  }
}
