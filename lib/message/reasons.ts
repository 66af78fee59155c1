import type { ErrorReport } from './error-report.ts'

/** The failures that Reprieve itself finds, each with the name that its error is shown under. */
export const REASON_NAMES = {
  'key-conflict': 'KeyConflict',
  'may-have-run': 'MayHaveRun',
  'process-died': 'ProcessDied',
  expired: 'Expired',
  'key-forgotten': 'KeyForgotten',
  'queue-limit': 'QueueLimit',
  'newer-version-pending': 'NewerVersionPending',
  'stale-version': 'StaleVersion',
  'group-blocked': 'GroupBlocked',
} as const

export type Reason = keyof typeof REASON_NAMES

/** Nothing, if the failure is an error that was thrown. Branch on this, never on a name, which a team's error can have too. */
export function reasonOf(cause: { reason?: Reason | 'thrown'; error: ErrorReport } | undefined): Reason | undefined {
  if (!cause || cause.reason === 'thrown') return undefined
  if (cause.reason) return cause.reason
  // Releases up to 0.2 stored no reason. Their own errors are neither foreign nor have a stack.
  const { name, foreign, stack } = cause.error
  const reasons = Object.keys(REASON_NAMES) as Reason[]
  return foreign || stack ? undefined : reasons.find((reason) => REASON_NAMES[reason] === name)
}
