/** An operator's actions on a message that is being retried. */

import { deleteSchedule } from '../../aws/scheduler.ts'
import { HOUR, isFifo } from '../../settings.ts'
import { archiveMessage } from '../../store/archive.ts'
import { withLetter } from '../../store/filing.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { type MessageRow, type OperatorAction, retryOf, type Verdict } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import { type OperatorContext, ownConsumers } from '../context.ts'
import { afterDiscard } from '../nudges.ts'
import { noteWritten } from '../partitions.ts'
import { readWaiting, scheduleOf } from '../query/waiting.ts'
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

  return async (row: MessageRow): Promise<Steered> => {
    const retry = retryOf(row)
    if (!retry || row.letter) return { taken: isEndedBy(row, operator) }
    if (action === 'retry' && (row.cause?.at ?? 0) > askedAt) return { taken: true }

    const schedule = scheduleOf(context, row)
    // A FIFO message that is in the archive runs only in its group's order, so it cannot be released.
    const isInLine = action === 'retry' && isFifo(row.cause?.queue ?? '')
    const message = isInLine ? undefined : await readWaiting(context, row)
    if (message && !row.archived) await archiveMessage(context, row.consumer, message)
    const heldUntil = message ? undefined : Math.max(Math.min(retry.dueAt, askedAt + MAX_HOLD_MS), askedAt)

    let taken: boolean
    if (action !== 'retry') {
      const ended = await changeRow(context, row, (current) => {
        if (!retryOf(current) || !current.cause || current.letter) return undefined
        const at = context.host.now()
        // Letters are replayed in order of death, so blocked messages keep the times at which they came.
        const cause = { ...current.cause, why: GIVEN_UP, at: retry.blocked ? current.cause.at : at }
        const dead = { ...current, verdict: endOf(action, operator), cause }
        return message ? withLetter(dead, message, at) : dead
      })
      noteWritten(context, indexAttributesOf(ended))
      taken = isEndedBy(ended, operator)
      if (taken && message && action === 'discard') await afterDiscard(context, { ...row, groupId: message.groupId })
    } else if (heldUntil === undefined) {
      const release = releasers.get(row.consumer)
      taken = (await release?.(row, { kind: 'operator', runId: operator.runId }, () => true)) ?? false
    } else {
      taken = await bringForward(context, row, heldUntil)
    }
    // A schedule that is left fires, and its carrier finds from the row that it is only a copy.
    if (taken && message && schedule) await deleteSchedule(context.call, schedule).catch(() => {})
    return { taken, heldUntil }
  }
}

const GIVEN_UP = 'given-up' as const

function endOf(action: 'give-up' | 'discard', operator: OperatorAction): Verdict {
  return action === 'discard' ? { action, keep: true, operator } : { action: 'dead-letter', why: GIVEN_UP, operator }
}

function isEndedBy({ verdict }: MessageRow, { runId }: OperatorAction): boolean {
  return verdict !== undefined && 'operator' in verdict && verdict.operator?.runId === runId
}

async function bringForward(context: OperatorContext, seen: MessageRow, dueAt: number): Promise<boolean> {
  const row = await changeRow(context, seen, (current) => {
    const retry = retryOf(current)
    return retry && retry.dueAt > dueAt ? { ...current, verdict: { ...retry, dueAt } } : undefined
  })
  return retryOf(row) !== undefined
}
