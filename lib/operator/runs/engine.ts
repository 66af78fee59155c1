import { writeLog } from '../../aws/logs.ts'
import { excerpt } from '../../message/text.ts'
import { MINUTE, SECOND } from '../../settings.ts'
import type { Deadline, OperatorContext } from '../context.ts'
import { errorTextOf } from '../request-error.ts'
import type { Seen } from '../table/records.ts'
import { LeaseLost, takeLease } from './lease.ts'
import { end, STALL_TIMEOUT_MS, step, type Worker } from './phases.ts'
import { readSpec } from './spec.ts'
import { type Phase, phaseOf, type StoredRun, storedRuns } from './state.ts'

const MIN_PAUSE_MS = 25
const MAX_PAUSE_MS = 2 * SECOND
/** A longer wait costs less in Scheduler than in Lambda. */
const MAX_IDLE_MS = MINUTE
const MAX_FAULTS_IN_A_ROW = 3
const EXPIRED = 'Its request has expired from the archive. Send it again to go on.'

/** Works on a run until it ends or the time is up, unless another invocation is. The result is the run as it stands. */
export async function drive(context: OperatorContext, seen: Seen<StoredRun>, deadline: Deadline) {
  const current = async () => (await storedRuns.read(context, seen.name)) ?? seen
  if (seen.value.progress.state !== 'running') return seen
  const spec = await readSpec(context, seen.value.orderKey)
  const lease = await takeLease(context, seen)
  if (!lease) return current()
  const { runId, action, cancelled, progress, startedAt: askedAt } = structuredClone(lease.run().value)
  const run = { context, runId, spec: spec ?? { action, selection: { named: [] } }, askedAt, progress, lease }
  try {
    const before = phaseOf(progress)
    const after = spec || cancelled ? await work(run, before, deadline) : await end(run, before, 'stopped', EXPIRED)
    await lease.release(progress, after)
    if (after.name === 'ended') logEnd(context, lease.run().value)
    return lease.run()
  } catch (error) {
    if (error instanceof LeaseLost) return current()
    throw error
  }
}

/** Without the reasons, which may quote an error's text. */
function logEnd({ host }: OperatorContext, { runId, action, by, progress }: StoredRun): void {
  const { state, taken, leftBecause, outcomes } = progress
  const level = state === 'stopped' ? 'warn' : 'info'
  writeLog(host, level, { message: `Run ${state}`, runId, action, by, taken, leftBecause, ...outcomes })
}

async function work(run: Worker, first: Phase, deadline: Deadline): Promise<Phase> {
  const { context, progress, lease } = run
  const { host, budget } = context
  let phase = first
  let idle = 0
  let faults = 0
  while (phase.name !== 'ended' && faults < MAX_FAULTS_IN_A_ROW && idle < MAX_IDLE_MS) {
    let hasMoved = false
    try {
      const next = await step(run, phase)
      phase = next ?? phase
      if (next && next.name !== 'ended') {
        progress.movedAt = host.now()
        progress.trouble = undefined
        await lease.save(progress, next)
      }
      hasMoved = next !== undefined
      faults = 0
    } catch (error) {
      phase = await afterFault(run, phase, error)
      faults++
    }
    // However little time the caller gave, a wave that can go at once does, and so does an invocation's first.
    const isMidWave = hasMoved && (phase.name === 'acting' || (phase.name === 'selecting' && !run.page))
    if (phase.name === 'ended' || (isMidWave ? budget.until('invocation') : deadline)()) break
    if (hasMoved) {
      idle = 0
      continue
    }
    const untilDue = progress.notBefore - host.now()
    const backoff = Math.max(idle / 2, MIN_PAUSE_MS, (faults * SECOND) / 2)
    const pause = Math.ceil(Math.min(untilDue > 0 ? untilDue : backoff, MAX_PAUSE_MS))
    await host.sleep(pause)
    idle += pause
    await lease.keep()
  }
  return phase
}

async function afterFault(run: Worker, phase: Phase, error: unknown): Promise<Phase> {
  if (error instanceof LeaseLost) throw error
  const now = run.context.host.now()
  const message = excerpt(errorTextOf(error), 1000)
  const since = run.progress.trouble?.since ?? now
  run.progress.trouble = { message, since }
  return now - since < STALL_TIMEOUT_MS ? phase : end(run, phase, 'stopped', `It could not go on: ${message}`)
}
