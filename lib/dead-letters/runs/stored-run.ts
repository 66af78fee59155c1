import { positionAt } from '../../store/letter-index.ts'
import type { RowKey } from '../../store/message-rows.ts'
import type { Receipt, Run, Signature } from '../api/runs.ts'
import type { OperatorContext } from '../context.ts'
import { records, type Seen } from '../records.ts'
import { Refusal } from '../refusal.ts'
import type { Health } from './health.ts'

export interface StoredRun extends Signature, Pick<Run, 'runId' | 'action' | 'selection'> {
  /** Where its `Order` is in the archive. The key holds a digest of the request. */
  orderKey: string
  startedAt: number
  /** Anyone may set this. All else that changes is written only under the lease, until the run has ended. */
  cancelled?: Signature
  lease?: { owner: string; until: number }
  progress: Progress
}

export interface Progress
  extends Pick<
    Run,
    'state' | 'stoppedBecause' | 'total' | 'taken' | 'leftBecause' | 'leftLetters' | 'failures' | 'mayStillRun'
  > {
  /** The DLQs have been emptied and the selection counted. */
  prepared?: boolean
  /** Why a DLQ could not be emptied. */
  uncollected?: string
  /** The position of the first letter that it came to. */
  first?: string
  /** Every letter up to this position is staged, taken or left. */
  cursor?: string
  /** No letter comes after the cursor. */
  exhausted?: boolean
  /** Written down before any of them is touched, so that a crash cannot strand one. */
  staged: Staged[]
  /** Sent, with no final outcome yet. */
  flights: Flight[]
  outcomes: Omit<Receipt, 'waiting'>
  /** By consumer. */
  health: Record<string, Health>
  /** Keeps the rate. */
  notBefore: number
  /** When a letter was last sent or heard of. */
  movedAt: number
  trouble?: { message: string; since: number }
  endedAt?: number
}

export interface Staged extends RowKey {
  /** As examined. */
  generation: number
  /** The fix, which is already in the archive. */
  edit?: { name: string; bytes: number }
}

export interface Flight extends RowKey {
  /** As sent. */
  generation: number
  /** It has failed, and is being retried. */
  failing?: true
}

/** How many left letters, and how many failures, a run names. */
export const MOST_EXAMPLES = 20

export function runPartition(kind: 'running' | 'ended'): string {
  return `:runs#${kind}`
}

export const storedRuns = records<StoredRun>('run', ({ runId, startedAt, progress }) => ({
  shelf: runPartition(progress.state === 'running' ? 'running' : 'ended'),
  position: `${positionAt(startedAt)}#${runId}`,
  summary: runId,
}))

export async function requireRun(context: OperatorContext, runId: string): Promise<Seen<StoredRun>> {
  const run = await storedRuns.read(context, runId)
  if (!run) throw new Refusal(`There is no run "${runId}". {"action":"runs"} shows the latest.`, 'NoSuchRun')
  return run
}

export function noProgress(now: number): Progress {
  return {
    state: 'running',
    taken: 0,
    leftBecause: {},
    leftLetters: [],
    failures: [],
    staged: [],
    flights: [],
    outcomes: { resolved: 0, skipped: 0, deadAgain: 0 },
    health: {},
    notBefore: now,
    movedAt: now,
  }
}

export function leftIn({ leftBecause }: Progress): number {
  return Object.values(leftBecause).reduce((sum, count) => sum + count, 0)
}
