import { type Duration, formatDuration, millisecondsOf } from '../duration.ts'
import { HOUR, MINUTE } from '../settings.ts'
import { refuseUnknownKeys } from '../spelling.ts'
import type { FailureClass } from './classes.ts'
import { type Backoff, MAX_WAIT_MS } from './waits.ts'

/** The classes of failure that can hit many messages at once, and pass. `locked` is about one row. */
const INCIDENT_CLASSES = ['transient', 'unknown', 'crashed'] as const
export type IncidentClass = (typeof INCIDENT_CLASSES)[number]

export interface IncidentOptions {
  /**
   * How many different messages must have failed a retry for an incident to open. One that has died counts for an hour,
   * unless a message has succeeded since.
   * @default 10
   */
  after?: number
  /**
   * How long a parked message waits for the incident to end, from the start of its unbroken failures in that class.
   * @default { transient: '24h', unknown: '1h', crashed: '1h' }
   */
  giveUpAfter?: Partial<Record<IncidentClass, Duration>>
}

/** What the options say of one class. */
export interface IncidentRule {
  after: number
  giveUpAfterMs: number
  /** The longest `giveUpAfterMs` of any class. */
  longestMs: number
}

/** Since when a message has been failing: in any class, and in that of its latest failure. */
export interface Streak {
  since: number
  classSince: number
}

export interface Interval {
  since: number
  until: number
}

const DEFAULT_AFTER = 10
/** The rows of that many messages are checked in one BatchGetItem. */
const MAX_AFTER = 100
const DEFAULT_GIVE_UP_AFTER_MS = { transient: 24 * HOUR, unknown: HOUR, crashed: HOUR }

export function isIncidentClass(failureClass: FailureClass): failureClass is IncidentClass {
  return INCIDENT_CLASSES.some((name) => name === failureClass)
}

/** Checks the options, and gives the rule for one class. `retries` is the policy's rule for that class. */
export function incidentRuleOf(
  options: IncidentOptions,
  name: IncidentClass,
  retries: { attempts: number; backoff: Backoff },
): Omit<IncidentRule, 'longestMs'> {
  refuseUnknownKeys(options, ['after', 'giveUpAfter'], 'incident')
  const { after = DEFAULT_AFTER, giveUpAfter = {} } = options
  if (!Number.isInteger(after) || after < 2 || after > MAX_AFTER) {
    throw new Error(`incident.after is ${after}. Give a whole number of messages from 2 to ${MAX_AFTER}.`)
  }
  refuseUnknownKeys(giveUpAfter, INCIDENT_CLASSES, 'incident.giveUpAfter')
  const given = giveUpAfter[name]
  if (given === undefined) {
    // An incident must not give up sooner than the policy's own waits would.
    let retriesLastMs = 0
    for (let failures = 1; failures < retries.attempts; failures++) retriesLastMs += retries.backoff(failures, 1)
    return { after, giveUpAfterMs: Math.max(DEFAULT_GIVE_UP_AFTER_MS[name], retriesLastMs) }
  }
  const giveUpAfterMs = millisecondsOf(given, `incident.giveUpAfter.${name}`)
  if (giveUpAfterMs < MINUTE || giveUpAfterMs > MAX_WAIT_MS) {
    throw new Error(`incident.giveUpAfter.${name} is "${given}". Give from 1m to ${formatDuration(MAX_WAIT_MS)}.`)
  }
  return { after, giveUpAfterMs }
}

/** When a message's wait in an incident ends. The consumer's `pauses`, oldest first, do not count. */
export function giveUpTime(rule: IncidentRule, streak: Streak, pauses: Interval[]): number {
  const after = (start: number, lengthMs: number) =>
    pauses.reduce(
      (end, { since, until }) => (since < end ? end + Math.max(until - Math.max(since, start), 0) : end),
      start + lengthMs,
    )
  return Math.min(after(streak.classSince, rule.giveUpAfterMs), after(streak.since, rule.longestMs))
}

/**
 * How long a message that is parked at this age waits for a try of its own. Adding the age doubles the intervals. While
 * other messages succeed, the fault is likely to be one customer's, and to end unnoticed.
 */
export function ownTryWaitMs(ageMs: number, amidSuccesses = false): number {
  return amidSuccesses ? Math.min(ageMs + 2 * MINUTE, HOUR) : ageMs + HOUR
}

/**
 * The wait of a message that cannot be parked, as on a FIFO queue. Each hold uses a receive, so it grows as they run
 * low: with 1,000 receives it is a minute at first, 2 minutes after 6 hours, and 6 after a day.
 */
export function incidentHoldMs(receiveCount: number, maxReceiveCount: number): number {
  return Math.round(MINUTE * (maxReceiveCount / Math.max(maxReceiveCount - receiveCount, 1)) ** 2)
}
