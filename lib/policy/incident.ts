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
   * How many different messages must have failed a retry, and still be failing, for an incident to open.
   * @default 10
   */
  after?: number
  /**
   * How long a parked message waits for the incident to end, from its first failure.
   * @default { transient: '24h', unknown: '1h', crashed: '1h' }
   */
  giveUpAfter?: Partial<Record<IncidentClass, Duration>>
}

/** What the options say of one class. */
export interface IncidentRule {
  after: number
  giveUpAfterMs: number
}

const DEFAULT_AFTER = 10
/** The rows of that many messages are checked in one BatchGetItem. */
const MAX_AFTER = 100
const DEFAULT_GIVE_UP_AFTER_MS = { transient: 24 * HOUR, unknown: HOUR, crashed: HOUR }

/** A try at this age or later counts as the one that each parked message gets after about an hour. */
const OWN_TRY_COUNTS_FROM_MS = 45 * MINUTE

export function isIncidentClass(failureClass: FailureClass): failureClass is IncidentClass {
  return INCIDENT_CLASSES.some((name) => name === failureClass)
}

/** Checks the options, and gives the rule for one class. `retries` is the policy's rule for that class. */
export function incidentRuleOf(
  options: IncidentOptions,
  name: IncidentClass,
  retries: { attempts: number; backoff: Backoff },
): IncidentRule {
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

/** When a message that is parked now gets its next try, if no canary or recovery brings it sooner. */
export function nextOwnTry(now: number, firstFailedAt: number, giveUpAt: number): number {
  return now - firstFailedAt < OWN_TRY_COUNTS_FROM_MS ? Math.min(firstFailedAt + HOUR, giveUpAt) : giveUpAt
}

/**
 * The wait of a message that cannot be parked, as on a FIFO queue. Each hold uses a receive, so it grows as they run
 * low: with 1,000 receives it is a minute at first, 2 minutes after 6 hours, and 6 after a day.
 */
export function incidentHoldMs(receiveCount: number, maxReceiveCount: number): number {
  return Math.round(MINUTE * (maxReceiveCount / Math.max(maxReceiveCount - receiveCount, 1)) ** 2)
}
