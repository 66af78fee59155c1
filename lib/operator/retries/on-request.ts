/** An operator's actions on a message that is being retried. */

import { deleteSchedule } from '../../aws/scheduler.ts'
import type { Message } from '../../message/message.ts'
import { HOUR, isFifo } from '../../settings.ts'
import { archiveMessage } from '../../store/archive.ts'
import { withLetter } from '../../store/filing.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { type MessageRow, type OperatorAction, retryOf, type Verdict } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import { type OperatorContext, ownConsumers } from '../context.ts'
import { afterDiscard } from '../drain-requests.ts'
import { readWaiting, scheduleOf } from '../query/waiting.ts'
import { noteWritten } from '../table/indexes.ts'
import { releaser } from './release.ts'

export interface Steering {
  action: 'retry' | 'give-up' | 'discard'
  operator: OperatorAction
  /** When the operator asked. */
  askedAt: number
}

/** `heldUntil`: the message is out of reach on its queue, and the action takes effect by then. */
type Steered = { taken: boolean; heldUntil?: number }

/** SQS hides a message for no longer than this, however far away its retry is. */
const MAX_HOLD_MS = 12 * HOUR

/** Gives a function that acts on one row. Calling it again for the same row, as after a crash, does no harm. */
export function steerer(context: OperatorContext, { action, operator, askedAt }: Steering) {
  const releasers = new Map(ownConsumers(context).map((consumer) => [consumer.name, releaser(context, consumer)]))

  async function release(row: MessageRow): Promise<boolean> {
    const releaseOne = releasers.get(row.consumer)
    return releaseOne ? releaseOne(row, { kind: 'operator', runId: operator.runId }, () => true) : false
  }

  return async (row: MessageRow): Promise<Steered> => {
    const retry = retryOf(row)
    if (!retry || row.letter) return { taken: isEndedBy(row, operator) }
    // It has been tried since the operator asked.
    if (action === 'retry' && (row.cause?.at ?? 0) > askedAt) return { taken: true }

    // A FIFO message that is in the archive runs only in its group's order, so it cannot be released.
    const mustKeepOrder = action === 'retry' && isFifo(row.cause?.queue ?? '')
    const message = mustKeepOrder ? undefined : await readWaiting(context, row)
    if (!message) {
      const heldUntil = Math.max(Math.min(retry.dueAt, askedAt + MAX_HOLD_MS), askedAt)
      const taken = await (action === 'retry'
        ? bringForward(context, row, heldUntil)
        : end(context, row, action, operator))
      return { taken, heldUntil }
    }

    if (!row.archived) await archiveMessage(context, row.consumer, message)
    const taken = await (action === 'retry' ? release(row) : end(context, row, action, operator, message))
    const schedule = scheduleOf(context, row)
    // A schedule that is left fires, and its carrier finds from the row that it is only a copy.
    if (taken && schedule) await deleteSchedule(context.call, schedule).catch(() => {})
    return { taken }
  }
}

/** Ends a message's retries. With its `message` it is a letter at once; without, its next delivery makes it one. */
async function end(
  context: OperatorContext,
  seen: MessageRow,
  action: 'give-up' | 'discard',
  operator: OperatorAction,
  message?: Message,
): Promise<boolean> {
  const why = 'given-up' as const
  const verdict: Verdict =
    action === 'discard' ? { action, keep: true, operator } : { action: 'dead-letter', why, operator }
  const row = await changeRow(context, seen, (current) => {
    if (!retryOf(current) || !current.cause || current.letter) return undefined
    const now = context.host.now()
    // Letters are replayed in order of death, so blocked messages keep the times at which they came.
    const at = current.blockedAt ?? (retryOf(seen)?.blocked ? current.cause.at : now)
    const dead = { ...current, verdict, cause: { ...current.cause, why, at } }
    return message ? withLetter(dead, message, now) : dead
  })
  noteWritten(context, indexAttributesOf(row))
  const taken = isEndedBy(row, operator)
  if (taken && message && action === 'discard') await afterDiscard(context, { ...seen, groupId: message.groupId })
  return taken
}

function isEndedBy({ verdict }: MessageRow, { runId }: OperatorAction): boolean {
  return verdict !== undefined && 'operator' in verdict && verdict.operator?.runId === runId
}

/** A hold may end before the retry is due. This makes the message run then, where it would have been held again. */
async function bringForward(context: OperatorContext, seen: MessageRow, dueAt: number): Promise<boolean> {
  const row = await changeRow(context, seen, (current) => {
    const retry = retryOf(current)
    return retry && retry.dueAt > dueAt ? { ...current, verdict: { ...retry, dueAt } } : undefined
  })
  return retryOf(row) !== undefined
}
