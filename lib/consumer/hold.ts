import { formatDuration } from '../duration.ts'
import type { Delivery } from '../message/delivery.ts'
import { type ConsumerSettings, DAY, HOUR, SECOND } from '../settings.ts'

/** SQS refuses to hide a message for more than this from the receive, which was at most one visibility timeout ago. */
const SQS_LONGEST_MS = 12 * HOUR

/** How long to hide a message that is due at `until`. One that comes back early is held again. */
export function holdSeconds(settings: ConsumerSettings, until: number, now: number): number {
  const longest = Math.max(HOUR, SQS_LONGEST_MS - Number(settings.visibilitySeconds) * SECOND)
  return Math.ceil(Math.min(Math.max(until - now, 0), longest) / SECOND)
}

/** The wait when something else is busy or down. It grows, so that an outage does not use up the receives. */
export function pauseMs(settings: ConsumerSettings, { receiveCount }: Delivery): number {
  return Math.min(2 ** receiveCount, Number(settings.visibilitySeconds)) * SECOND
}

/** Why holding the message once more would risk SQS moving it without a cause, or deleting it. */
export function nearingLimit(settings: ConsumerSettings, delivery: Delivery, until: number, now: number) {
  if (delivery.receiveCount >= Number(settings.maxReceiveCount) - 1) {
    return `It has been received ${delivery.receiveCount} times, and the queue allows ${settings.maxReceiveCount}.`
  }
  const retention = Number(settings.retentionSeconds) * SECOND
  const returnsAt = now + holdSeconds(settings, until, now) * SECOND
  if (returnsAt > delivery.sentAt + retention - Math.min(DAY, retention / 10)) {
    return `It is ${formatDuration(now - delivery.sentAt)} old, and the queue keeps ${formatDuration(retention)}.`
  }
  return undefined
}
