import { excerpt } from '../../message/text.ts'
import { MINUTE, SECOND } from '../../settings.ts'
import type { Deadline, OperatorContext } from '../context.ts'
import { callLater } from '../context.ts'
import type { Seen } from '../records.ts'
import { messageOf } from '../refusal.ts'
import { LeaseLost, takeLease } from './lease.ts'
import { end, PATIENCE_MS, type Shift, step } from './step.ts'
import { readOrder } from './stored-order.ts'
import { type StoredRun, storedRuns } from './stored-run.ts'

const SHORTEST_PAUSE_MS = 25
const LONGEST_PAUSE_MS = 2 * SECOND
/** Waiting any longer is cheaper done by Scheduler. */
const LONGEST_IDLE_MS = MINUTE
const MOST_FAULTS_IN_A_ROW = 3

/** Works on a run until it ends or the time is up, unless another invocation is. The result is the run as it stands. */
export async function drive(
  context: OperatorContext,
  run: Seen<StoredRun>,
  deadline: Deadline,
): Promise<Seen<StoredRun>> {
  const current = async () => (await storedRuns.read(context, run.name)) ?? run
  if (run.value.progress.state !== 'running') return run
  const order = await readOrder(context, run.value.orderKey)
  const lease = await takeLease(context, run)
  if (!lease) return current()
  const progress = structuredClone(lease.run().value.progress)
  try {
    const shift = { context, runId: run.name, progress, lease }
    if (order) await work({ ...shift, order }, deadline)
    else await endExpired({ ...shift, order: { action: run.value.action, selection: { named: [] } } })
    await lease.release(progress)
    if (progress.state !== 'running') logEnd(context, lease.run().value)
    return lease.run()
  } catch (error) {
    if (error instanceof LeaseLost) return current()
    throw error
  }
}

function endExpired(shift: Shift): Promise<boolean> {
  if (shift.lease.run().value.cancelled) return step(shift)
  return end(shift, 'stopped', 'Its request has expired from the archive. Send it again to go on.')
}

/** Without the reasons, which may quote an error's text. */
function logEnd({ host }: OperatorContext, { runId, action, by, progress }: StoredRun): void {
  const { state, taken, leftBecause, outcomes } = progress
  const level = state === 'stopped' ? 'WARN' : 'INFO'
  host.write(JSON.stringify({ level, message: `Run ${state}`, runId, action, by, taken, leftBecause, ...outcomes }))
}

async function work(shift: Shift, deadline: Deadline): Promise<void> {
  const { context, progress, lease } = shift
  // However little time there is, a wave that can go at once does.
  const isMidWave = () => progress.staged.length > 0 || progress.exhausted || (progress.prepared && !shift.stretch)
  let idle = 0
  let faults = 0
  while (progress.state === 'running' && faults < MOST_FAULTS_IN_A_ROW && idle < LONGEST_IDLE_MS) {
    const outcome = await step(shift).catch((error) => noteTrouble(shift, error))
    faults = outcome === 'fault' ? faults + 1 : 0
    const mustWait = outcome !== true
    if (deadline() && (mustWait || !isMidWave() || context.budget.until('invocation')())) return
    if (!mustWait) {
      idle = 0
      continue
    }
    const paced = progress.notBefore - context.host.now()
    const wanted = paced > 0 ? Math.ceil(paced) : Math.max(idle / 2, SHORTEST_PAUSE_MS, (faults * SECOND) / 2)
    const pause = Math.ceil(Math.min(wanted, LONGEST_PAUSE_MS))
    await context.host.sleep(pause)
    idle += pause
    await lease.keep()
  }
}

async function noteTrouble(shift: Shift, error: unknown): Promise<'fault' | true> {
  if (error instanceof LeaseLost) throw error
  const { context, progress } = shift
  const message = excerpt(messageOf(error), 1000)
  const since = progress.trouble?.since ?? context.host.now()
  progress.trouble = { message, since }
  return context.host.now() - since < PATIENCE_MS ? 'fault' : end(shift, 'stopped', `It could not go on: ${message}`)
}

/** Goes on with the run later, or picks it up after a crash. All who ask within one minute share one schedule. */
export function scheduleWakeUp(context: OperatorContext, runId: string): Promise<void> {
  const at = Math.ceil((context.host.now() + 5 * SECOND) / MINUTE) * MINUTE
  return callLater(context, { action: 'resume', runId, unattended: true }, { identity: `${runId}#${at}`, at })
}
