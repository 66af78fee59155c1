import { SECOND } from '../../settings.ts'
import type { OperatorContext } from '../context.ts'
import type { Seen } from '../records.ts'
import { type Progress, type StoredRun, storedRuns } from './stored-run.ts'

const LEASE_MS = 30 * SECOND

export class LeaseLost extends Error {}

/** The right to work on a run. Each method throws `LeaseLost` once another invocation has taken over. */
export interface Lease {
  /** As last read or written. */
  run(): Seen<StoredRun>
  save(progress: Progress): Promise<void>
  /** Keeps the lease, and notices a cancellation, at less cost than saving. */
  keep(): Promise<void>
  release(progress: Progress): Promise<void>
}

/** Nothing, if the run has ended or another invocation is at work on it. */
export async function takeLease(context: OperatorContext, seen: Seen<StoredRun>): Promise<Lease | undefined> {
  const { host } = context
  const owner = host.uuid()
  const renewed = () => ({ owner, until: host.now() + LEASE_MS })
  let run = await storedRuns.change(context, seen, (stored) => {
    const free = stored.progress.state === 'running' && (stored.lease?.until ?? 0) <= host.now()
    return free ? { ...stored, lease: renewed() } : undefined
  })
  if (run.value.lease?.owner !== owner) return undefined

  async function write(progress: Progress, lease: StoredRun['lease']): Promise<void> {
    const changes = { progress: structuredClone(progress), lease }
    run = await storedRuns.change(context, run, (stored) => {
      if (stored.lease?.owner !== owner) throw new LeaseLost()
      return { ...stored, ...changes }
    })
  }

  return {
    run: () => run,
    save: (progress) => write(progress, renewed()),
    release: (progress) => write(progress, undefined),
    async keep() {
      run = (await storedRuns.read(context, run.name)) ?? run
      const { lease, progress } = run.value
      if (lease?.owner !== owner) throw new LeaseLost()
      if (lease.until - host.now() < LEASE_MS / 2) await write(progress, renewed())
    },
  }
}
