import { MINUTE, SECOND } from '../../settings.ts'
import { callLater, type OperatorContext } from '../context.ts'
import { messageOf } from '../refusal.ts'

/**
 * Goes on with the run later, or picks it up after a crash. All who ask within one minute share one schedule.
 * Scheduler being down must not keep an operator from replaying, so a failure is returned, not thrown.
 */
export function scheduleWakeUp(context: OperatorContext, runId: string): Promise<string | undefined> {
  const at = Math.ceil((context.host.now() + 5 * SECOND) / MINUTE) * MINUTE
  const resume = { action: 'resume', runId, unattended: true }
  return callLater(context, resume, { identity: `${runId}#${at}`, at }).then(() => undefined, messageOf)
}
