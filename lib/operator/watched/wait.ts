/** A watched queue's consumer reports no outcome. So a replay counts as a success if it is not back in the DLQ in time. */

import type { Queue } from '../../aws/sqs.ts'
import { parsed } from '../../message/json.ts'
import { MINUTE, SECOND } from '../../settings.ts'

/** When the wait for a letter to come back began, and when it ends. */
export interface ReturnWait {
  since?: number
  dueAt?: number
}

/** SQS's counts of a queue's messages can be this far behind. */
const DEPTH_LAG_MS = MINUTE
/** With no redrive policy, the consumer moves a message itself, after retries that we cannot see. */
const DEFAULT_WAIT_MS = 5 * MINUTE
/** A consumer may hold a message for longer than the queue's visibility timeout, or be slow to ask for it. */
const MARGIN = { factor: 1.5, ms: 5 * SECOND }

interface QueueState {
  /** Messages are waiting for the consumer to receive them. */
  hasBacklog: boolean
  /** No message is waiting, in flight or delayed. */
  isEmpty: boolean
  /** How long a message that keeps failing takes to reach the DLQ. */
  waitMs: number
}

export async function readQueueState(work: Queue): Promise<QueueState> {
  const attributes = await work.attributes('All')
  const receives = Number(Object(parsed(attributes.RedrivePolicy ?? '')).maxReceiveCount)
  const retriesMs = receives
    ? receives * Number(attributes.VisibilityTimeout) * SECOND * MARGIN.factor + MARGIN.ms
    : DEFAULT_WAIT_MS
  const hasBacklog = Number(attributes.ApproximateNumberOfMessages) > 0
  const hidden =
    Number(attributes.ApproximateNumberOfMessagesNotVisible) + Number(attributes.ApproximateNumberOfMessagesDelayed)
  return {
    hasBacklog,
    isEmpty: !hasBacklog && hidden === 0,
    waitMs: Number(attributes.DelaySeconds) * SECOND + retriesMs,
  }
}

/** The wait starts when the queue has no backlog, because only then has the consumer certainly received the letter. */
export function startWait(sent: ReturnWait, { hasBacklog, waitMs }: QueueState, now: number): void {
  if (sent.dueAt) return
  if (hasBacklog) sent.since = now
  else sent.dueAt = (sent.since ?? now) + waitMs
}

export function isWaitOver({ since, dueAt }: ReturnWait, { hasBacklog, isEmpty }: QueueState, now: number): boolean {
  if (hasBacklog || dueAt === undefined) return false
  return now >= dueAt || (isEmpty && now >= (since ?? now) + DEPTH_LAG_MS)
}
