import type { OperatorContext } from './context.ts'
import { tendIncidents } from './incidents/tend.ts'
import { nudgeIdleGroups } from './nudges.ts'

/** The round that is made every minute. `incidents` is how many are open after it. */
export async function tick(context: OperatorContext): Promise<{ incidents: number }> {
  // A nudge that fails must not cut the incidents' round short, so its error is thrown afterwards.
  const nudging = nudgeIdleGroups(context, ['draining'], context.budget.slice())
  const [incidents] = await Promise.all([tendIncidents(context), Promise.allSettled([nudging])])
  await nudging
  return { incidents }
}
