import { publishMetrics } from '../aws/metrics.ts'
import { TICK_METRIC } from '../settings.ts'
import type { OperatorContext } from './context.ts'
import { drainIdleGroups } from './drain-requests.ts'
import { tendIncidents } from './incidents/tend.ts'
import { enforcePauses } from './pause.ts'
import { collectWatched } from './watch.ts'

/** The round that is made every minute. `incidents` is how many are open after it. */
export async function tick(context: OperatorContext): Promise<{ incidents: number }> {
  const parts = [
    tendIncidents(context),
    drainIdleGroups(context, ['draining'], context.budget.slice()),
    enforcePauses(context),
    collectWatched(context),
  ] as const
  // A part that fails must not cut the others short, so its error is thrown once all have ended.
  await Promise.allSettled(parts)
  const [incidents] = await Promise.all(parts)
  publishMetrics(context.host, { Deployment: context.settings.deployment }, { [TICK_METRIC]: 1 })
  return { incidents }
}
