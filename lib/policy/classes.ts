/**
 * A new class needs its name here, its defaults in policy.ts, and a rule in classify.ts or an error in errors.ts that
 * gives it. Its metric, graph, filters and option in `policy` follow from this list. It has no alarm of its own.
 */
export const FAILURE_CLASSES = ['invalid', 'rejected', 'locked', 'transient', 'conflict', 'unknown', 'crashed'] as const

export type FailureClass = (typeof FAILURE_CLASSES)[number]

export function isFailureClass(value: unknown): value is FailureClass {
  return FAILURE_CLASSES.some((name) => name === value)
}
