import { createSchedule, MAX_SCHEDULE_INPUT_BYTES, sendingTo } from '../../aws/scheduler.ts'
import { formatDuration } from '../../duration.ts'
import { carrierFor, replayCarrier } from '../../message/carrier.ts'
import type { Delivery } from '../../message/delivery.ts'
import { type ConsumerSettings, DAY, HOUR, isFifo, MINUTE, SECOND } from '../../settings.ts'
import type { Verdict } from '../../store/message-row.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'

/** Scheduler is only good to the minute. */
const MIN_SCHEDULED_WAIT_MS = MINUTE
/** SQS refuses to hide a message for more than this from the receive, which was at most one visibility timeout ago. */
const MAX_VISIBILITY_MS = 12 * HOUR

/** Hands a retry to Scheduler. False means that the message must be held instead. */
export async function schedule(
  { aws, settings, workQueue, report }: Invocation,
  arrival: Arrival,
  { waitMs, dueAt, deliveryId }: Extract<Verdict, { action: 'retry' }>,
): Promise<boolean> {
  const { scheduleGroup, schedulerRoleArn, queueArn, deadLetterQueueArn } = settings
  const { id, delivery, generation } = arrival
  // Leaving a FIFO queue would let the rest of the group overtake.
  if (isFifo(queueArn) || !scheduleGroup || !schedulerRoleArn || waitMs < MIN_SCHEDULED_WAIT_MS) return false
  // Any other delivery is a copy that has come early.
  if (deliveryId !== delivery.id) return false
  // A replayed message is in the archive, so a pointer will do.
  const message = generation === 0 && (await arrival.readMessage())
  const carrier = message ? carrierFor(message, generation) : replayCarrier(id, generation)
  const target = sendingTo(settings, carrier, (message || delivery).groupId)
  if (Buffer.byteLength(target.input) > MAX_SCHEDULE_INPUT_BYTES) return false
  try {
    // A carrier is larger than its message, and Scheduler dead-letters what the queue refuses.
    if (!(await workQueue.accepts(carrier))) return false
    await createSchedule(aws.call, {
      identity: delivery.id,
      group: scheduleGroup,
      at: dueAt,
      ...target,
      roleArn: schedulerRoleArn,
      keyArn: settings.scheduleKeyArn,
      deadLetterQueueArn,
    })
    return true
  } catch (error) {
    report.warn(arrival, 'The retry could not be scheduled, so the message is held instead', error)
    return false
  }
}

/** Hides a message that stays on the queue. */
export async function hold(
  { aws, settings, workQueue, report }: Invocation,
  arrival: Arrival,
  until: number,
): Promise<void> {
  await workQueue.hold(arrival.delivery.receiptHandle, holdSeconds(settings, until, aws.host.now())).catch((error) => {
    report.warn(arrival, 'The message could not be held, so it comes back after the visibility timeout', error)
  })
}

/** How long to hide a message that is due at `until`. One that comes back early is held again. */
function holdSeconds(settings: ConsumerSettings, until: number, now: number): number {
  const longest = Math.max(HOUR, MAX_VISIBILITY_MS - Number(settings.visibilitySeconds) * SECOND)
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
