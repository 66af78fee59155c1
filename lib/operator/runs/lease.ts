import { MINUTE, SECOND } from '../../settings.ts'
import { callLater, type OperatorContext } from '../context.ts'
import { errorTextOf } from '../request-error.ts'
import { records, type Seen } from '../table/records.ts'
import type { Acting } from './actions.ts'
import { sendsInOrder } from './destination.ts'
import { type Phase, type Progress, type Staged, type StoredRun, storedPhase, storedRuns } from './state.ts'

const LEASE_MS = 30 * SECOND

export class LeaseLost extends Error {}

/** The right to work on a run. Each method throws `LeaseLost` once another invocation has taken over. */
export type Lease = NonNullable<Awaited<ReturnType<typeof takeLease>>>

/** One run, while this invocation holds its lease. */
export interface RunContext extends Acting {
  progress: Progress
  lease: Lease
}

/** Nothing, if the run has ended or another invocation is at work on it. */
export async function takeLease(context: OperatorContext, seen: Seen<StoredRun>) {
  const { host } = context
  const owner = host.uuid()
  const renewed = () => ({ owner, until: host.now() + LEASE_MS })
  let run = await storedRuns.change(context, seen, (stored) => {
    const free = stored.progress.state === 'running' && (stored.lease?.until ?? 0) <= host.now()
    return free ? { ...stored, lease: renewed() } : undefined
  })
  if (run.value.lease?.owner !== owner) return undefined

  async function write(progress: StoredRun['progress'], lease: StoredRun['lease']): Promise<void> {
    const changes = { progress: structuredClone(progress), lease }
    run = await storedRuns.change(context, run, (stored) => {
      if (stored.lease?.owner !== owner) throw new LeaseLost()
      return { ...stored, ...changes }
    })
  }

  return {
    /** As last read or written. */
    run: () => run,
    save: (progress: Progress, phase: Phase) => write({ ...progress, ...storedPhase(phase) }, renewed()),
    release: (progress: Progress, phase: Phase) => write({ ...progress, ...storedPhase(phase) }, undefined),
    /** Keeps the lease, and notices a cancellation, at less cost than saving. */
    async keep(): Promise<void> {
      run = (await storedRuns.read(context, run.name)) ?? run
      const { lease, progress } = run.value
      if (lease?.owner !== owner) throw new LeaseLost()
      if (lease.until - host.now() < LEASE_MS / 2) await write(progress, renewed())
    },
  }
}

const locks = records<{ runId: string }>('turn')
const FIFO_LOCK = 'fifo'
/** A run that has not moved for this long may have lost its schedule. */
const OVERDUE_MS = 2 * MINUTE

/**
 * If two runs each took some letters of one FIFO group, the later ones could be sent first. So only one run at a time
 * sends to FIFO queues. It holds the lock for as long as its row has staged letters, even across a crash.
 */
export async function acquireFifoLock({ context, runId, spec }: RunContext, staged: Staged[]): Promise<boolean> {
  if (!staged.some(({ consumer }) => sendsInOrder(context, spec, consumer))) return true
  const lock = await locks.read(context, FIFO_LOCK)
  if (lock && lock.value.runId !== runId) {
    const holder = (await storedRuns.read(context, lock.value.runId))?.value.progress
    if (holder?.state === 'running' && holder.staged.length > 0) {
      if (context.host.now() - holder.movedAt > OVERDUE_MS) await scheduleWakeUp(context, lock.value.runId)
      return false
    }
  }
  // Written even if it is ours already: another run may have just seen us with nothing staged, and be about to take it.
  return (await locks.replace(context, lock ?? { name: FIFO_LOCK }, { runId })) !== undefined
}

/**
 * Goes on with the run later, or picks it up after a crash. All who ask within one minute share one schedule.
 * Scheduler being down must not keep an operator from replaying, so a failure is returned, not thrown.
 */
export function scheduleWakeUp(context: OperatorContext, runId: string): Promise<string | undefined> {
  const at = Math.ceil((context.host.now() + 5 * SECOND) / MINUTE) * MINUTE
  const resume = { action: 'resume', runId, unattended: true }
  return callLater(context, resume, { identity: `${runId}#${at}`, at }).then(() => undefined, errorTextOf)
}
