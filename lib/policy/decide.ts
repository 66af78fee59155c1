import { type Backoff, MAX_WAIT_MS } from './waits.ts'

export type Decision =
  /** `idleWaits`: how often in a row it has waited behind a newer version that nothing is retrying. */
  | { action: 'retry'; waitMs: number; idleWaits?: number }
  | { action: 'dead-letter'; why: 'permanent' | 'exhausted' | 'not-repeatable' | 'queue-limit' }
  /** `keep`: as a discarded letter. */
  | { action: 'discard'; keep?: true }

/** What the policy says of one class. */
export interface Rule {
  attempts: number
  backoff: Backoff
  giveUp: 'dead-letter' | 'discard'
}

export interface FailedAttempt {
  /** Failures of this class, this one included. */
  failures: number
  /** A handler that is not repeatable may have had its effect. */
  mayHaveRun?: boolean
  retryAfterMs?: number
  /** In [0, 1). */
  random: number
}

export function decide(rule: Rule, { failures, mayHaveRun, retryAfterMs = 0, random }: FailedAttempt): Decision {
  if (mayHaveRun) return { action: 'dead-letter', why: 'not-repeatable' }
  if (failures < rule.attempts) {
    const waitMs = Math.max(rule.backoff(failures, random), Math.min(retryAfterMs, MAX_WAIT_MS))
    return { action: 'retry', waitMs }
  }
  if (rule.giveUp === 'discard') return { action: 'discard' }
  return { action: 'dead-letter', why: rule.attempts === 1 ? 'permanent' : 'exhausted' }
}
