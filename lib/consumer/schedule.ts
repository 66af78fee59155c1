import { createSchedule, MAX_SCHEDULE_INPUT_BYTES } from '../aws/scheduler.ts'
import { carrierFor } from '../message/carrier.ts'
import { isFifo, MINUTE } from '../settings.ts'
import type { Verdict } from '../store/message-row.ts'
import type { Arrival } from './arrival.ts'
import type { Invocation } from './invocation.ts'

/** Scheduler is only good to the minute. */
const SHORTEST_SCHEDULED_WAIT_MS = MINUTE

/** Hands a retry to Scheduler. False means that the message must be held instead. */
export async function schedule(
  { aws, settings, workQueue, report }: Invocation,
  arrival: Arrival,
  { waitMs, dueAt, deliveryId }: Extract<Verdict, { action: 'retry' }>,
): Promise<boolean> {
  const { scheduleGroup, schedulerRoleArn, queueArn, deadLetterQueueArn } = settings
  const { delivery, message, generation } = arrival
  // Leaving a FIFO queue would let the rest of the group overtake.
  if (isFifo(queueArn) || !scheduleGroup || !schedulerRoleArn || waitMs < SHORTEST_SCHEDULED_WAIT_MS) return false
  // Any other delivery is a copy that has come early.
  if (deliveryId !== delivery.id || !message) return false
  const input = carrierFor(message, generation)
  if (Buffer.byteLength(input) > MAX_SCHEDULE_INPUT_BYTES) return false
  try {
    // A carrier is larger than its message, and Scheduler dead-letters what the queue refuses.
    if (!(await workQueue.accepts(input))) return false
    await createSchedule(aws.call, {
      identity: delivery.id,
      group: scheduleGroup,
      at: dueAt,
      targetArn: queueArn,
      roleArn: schedulerRoleArn,
      input,
      keyArn: settings.scheduleKeyArn,
      deadLetterQueueArn,
    })
    return true
  } catch (error) {
    report.warn(arrival, 'The retry could not be scheduled, so the message is held instead', error)
    return false
  }
}
