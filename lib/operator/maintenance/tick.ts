import { publishMetrics } from '../../aws/metrics.ts'
import { MINUTE, TICK_METRIC } from '../../settings.ts'
import type { TickRequest } from '../api/status.ts'
import type { OperatorContext } from '../context.ts'
import { drainIdleGroups } from '../drain-requests.ts'
import { enforcePauses } from '../pause.ts'
import { advanceIncidents } from '../retries/incident.ts'
import { collectEveryMinute } from './collect-urgent.ts'

/** Scheduler may be a minute late, so by then the next tick has been sent for certain. */
const STALE_AFTER_MS = 2 * MINUTE

/** Lambda queues the ticks that it cannot start for up to six hours, and then runs them together. One is enough. */
export function isStaleTick({ scheduledAt }: TickRequest, now: number): boolean {
  return scheduledAt !== undefined && now - Date.parse(scheduledAt) > STALE_AFTER_MS
}

/** The round that is made every minute. `incidents` is how many are open after it. */
export async function tick(context: OperatorContext): Promise<{ incidents: number }> {
  const parts = [
    advanceIncidents(context),
    drainIdleGroups(context, ['draining'], context.budget.slice()),
    enforcePauses(context),
    collectEveryMinute(context),
  ] as const
  // A part that fails must not cut the others short, so its error is thrown once all have ended.
  await Promise.allSettled(parts)
  const [incidents] = await Promise.all(parts)
  publishMetrics(context.host, { Deployment: context.settings.deployment }, { [TICK_METRIC]: 1 })
  return { incidents }
}
