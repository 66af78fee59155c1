import type { Reason } from '../message/cause.ts'
import type { ShownStatus, Status } from '../message/delivery.ts'
import type { Labels } from '../message/labels.ts'
import type { FailureClass } from '../policy/classes.ts'
import type { Decision, Rule } from '../policy/decide.ts'
import { type MessageRow, retryOf, type StepsOfKey } from '../store/message-row.ts'

/** How a delivery ends. */
export type Outcome = (Acknowledged | Kept) & {
  reason?: string
  labels?: Labels
  /** As this delivery left it. */
  row?: MessageRow
  /** Set if this delivery met a failure, as opposed to acting on an earlier one. */
  failure?: ClassifiedError
}

/** It is finished, or confirmed in its next place. */
interface Acknowledged {
  status: Exclude<Status, Kept['status']>
}

/** It stays on the queue: `held` for a retry, or `postponed` through no fault of its own and with no attempt spent. */
export interface Kept {
  status: 'held' | 'postponed'
  until: number
  /** The failure of Reprieve's own that postponed it. */
  outage?: unknown
}

/** A failure, with all that is needed to decide what to do about it. */
export interface ClassifiedError {
  /** `reprieve`: the team's code did not throw it. */
  source: 'middleware' | 'parser' | 'handler' | 'outbox' | 'reprieve'
  class: FailureClass
  /** Set if Reprieve itself found the failure. */
  reason?: Reason
  /** As it was thrown. */
  error: unknown
  /** The policy's rule for the class. A ready decision takes its place where no attempt was made, and none is counted. */
  rule: Rule | Decision
  code?: string
  retryAfterMs?: number
  /** A handler that is not repeatable has started, and has not said that nothing happened. */
  mayHaveRun?: boolean
  /** The handler was cut off in mid-request, so its version goes on holding back older ones. */
  inDoubt?: boolean
  /** How many committed events it leaves unsent. Absent if the outbox was not looked at. */
  unsent?: number
  /** Its handler has just committed, and only the sending has failed. */
  isCommitted?: true
  stepsOfKey?: StepsOfKey
  /** Set if the class's fallback failed too. */
  fallback?: { error: unknown; hung: boolean }
  /** Set if the message was parsed. */
  event?: unknown
  /** See `Cause`. */
  payloadAt?: string
  /** See `Cause`. */
  waitsFor?: string
  /** The message that it waits for is itself waiting in an incident. */
  isBehindIncident?: boolean
}

export function isKept(outcome: Outcome): outcome is Outcome & Kept {
  return 'until' in outcome
}

export function shownStatusOf({ status, row }: Outcome): ShownStatus {
  const isWaiting = status === 'held' || status === 'scheduled' || status === 'parked'
  return isWaiting && retryOf(row)?.deferred ? 'deferred' : status
}
