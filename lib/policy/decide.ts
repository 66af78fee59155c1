import { MINUTE } from '../settings.ts'
import { giveUpTime, type IncidentClass, type IncidentRule, type Interval, type Streak } from './incident.ts'
import { type Backoff, MAX_WAIT_MS } from './waits.ts'

export type Decision =
  /**
   * `idleWaits`: how often in a row it has waited behind a newer version that nothing is retrying.
   * `deferred`: its handler asked for the wait.
   */
  | { action: 'retry'; waitMs: number; idleWaits?: number; deferred?: true; incident?: IncidentWait }
  | { action: 'dead-letter'; why: 'permanent' | 'exhausted' | 'not-repeatable' | 'queue-limit' | 'given-up' }
  /** `keep`: as a discarded letter. */
  | { action: 'discard'; keep?: true }

/** The message waits for an incident to end. Until `giveUpAt`, a further failure spends no attempt. */
export interface IncidentWait {
  class: IncidentClass
  giveUpAt: number
  /** Other messages were succeeding when it last failed. */
  amidSuccesses?: true
}

/** What the policy says of one class. */
export interface Rule {
  attempts: number
  backoff: Backoff
  giveUp: 'dead-letter' | 'discard'
  /** Absent if the class is outside incidents. */
  incident?: IncidentRule
}

export interface FailureFacts {
  /** Failures of this class, this one included. */
  failures: number
  /** A handler that is not repeatable may have had its effect. */
  mayHaveRun?: boolean
  retryAfterMs?: number
  /** In [0, 1). */
  random: number
}

/** What an incident has to do with a failure. */
interface IncidentFacts {
  class: IncidentClass
  /** Messages that fail a retry in this class are being parked. */
  isOpen: boolean
  /** See `goesOnWaiting`. */
  isWaiting: boolean
  amidSuccesses?: true
  streak: Streak
  /** The consumer's. Absent if they could not be read. */
  pauses?: Interval[]
  now: number
}

export function decide(rule: Rule, failed: FailureFacts): Decision {
  if (failed.mayHaveRun) return { action: 'dead-letter', why: 'not-repeatable' }
  if (failed.failures < rule.attempts) return { action: 'retry', waitMs: waitOf(rule, failed) }
  if (rule.giveUp === 'discard') return { action: 'discard' }
  return { action: 'dead-letter', why: rule.attempts === 1 ? 'permanent' : 'exhausted' }
}

/** Nothing, if no incident applies and `decide` is to be asked. */
export function decideInIncident(rule: Rule, failed: FailureFacts, facts: IncidentFacts): Decision | undefined {
  if (!rule.incident || failed.mayHaveRun) return undefined
  const { isWaiting, amidSuccesses, streak, pauses, now } = facts
  // A message is not given up on while a pause may have left it more time.
  const giveUpAt = Math.max(giveUpTime(rule.incident, streak, pauses ?? []), pauses ? 0 : now + MINUTE)
  const joins = facts.isOpen && failed.failures > 1
  if ((isWaiting || joins) && now < giveUpAt) {
    return { action: 'retry', waitMs: waitOf(rule, failed), incident: { class: facts.class, giveUpAt, amidSuccesses } }
  }
  return isWaiting ? { action: 'dead-letter', why: 'exhausted' } : undefined
}

function waitOf(rule: Rule, { failures, random, retryAfterMs = 0 }: FailureFacts): number {
  return Math.max(rule.backoff(failures, random), Math.min(retryAfterMs, MAX_WAIT_MS))
}
