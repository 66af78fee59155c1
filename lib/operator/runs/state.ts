import { excerpt } from '../../message/text.ts'
import { positionAt } from '../../store/letter-index.ts'
import type { RowKey } from '../../store/message-rows.ts'
import { expiryAt } from '../../store/rows.ts'
import { covers } from '../access/scope.ts'
import type { Finding, Obstacle, Receipt, Run, Signature } from '../api/runs.ts'
import type { OperatorContext } from '../context.ts'
import { RequestError } from '../request-error.ts'
import { records, type Seen } from '../table/records.ts'
import type { ReturnWait } from '../watched/wait.ts'
import type { Health } from './health.ts'

export interface StoredRun extends Signature, Pick<Run, 'runId' | 'action' | 'selection' | 'inPlace'> {
  /** Where its `RunSpec` is in the archive. The key holds a digest of the request. */
  orderKey: string
  startedAt: number
  /** Set by `archiveRetention`. The run is then no longer listed, and DynamoDB deletes its row. */
  expiredAt?: number
  /** It is being erased, and its spec is still in the archive. `isInReason`: its reason names the person. */
  erasing?: { isInReason: boolean }
  /** Whoever goes on with it sees only these, and only a grant that has them all sees the run. Absent for all. */
  consumers?: string[]
  /** Anyone may set this. All else that changes is written only under the lease, until the run has ended. */
  cancelled?: Signature
  lease?: { owner: string; until: number }
  progress: Progress & StoredPhase
}

/** A run collects once, then selects and acts a wave at a time, until it ends. */
export type Phase =
  /** Empties the DLQs, and counts the selection. */
  | { name: 'collecting' }
  /** Examines the next letters, and waits until the consumers have room for them. */
  | { name: 'selecting' }
  /** Changes a wave's letters. They are stored before any is touched, so that a crash cannot strand one. */
  | { name: 'acting'; staged: Staged[]; isLast: boolean }
  | { name: 'ended'; state: Exclude<Run['state'], 'running'>; because?: string; at: number }

/** A phase as the row holds it. Code of an earlier release reads and writes the same fields during a deploy. */
interface StoredPhase extends Pick<Run, 'state' | 'stoppedBecause'> {
  prepared?: boolean
  staged: Staged[]
  exhausted?: boolean
  endedAt?: number
}

export function phaseOf({ state, stoppedBecause, prepared, staged, exhausted, endedAt = 0 }: StoredPhase): Phase {
  if (state !== 'running') return { name: 'ended', state, because: stoppedBecause, at: endedAt }
  if (staged.length > 0 || exhausted) return { name: 'acting', staged, isLast: exhausted === true }
  return { name: prepared ? 'selecting' : 'collecting' }
}

export function storedPhase(phase: Phase): StoredPhase {
  if (phase.name === 'ended')
    return { state: phase.state, stoppedBecause: phase.because, endedAt: phase.at, staged: [] }
  const wave = phase.name === 'acting' ? phase : undefined
  return {
    state: 'running',
    prepared: phase.name !== 'collecting',
    staged: wave?.staged ?? [],
    exhausted: wave?.isLast,
  }
}

/** How far a run has come, in any phase. */
export interface Progress
  extends Pick<Run, 'total' | 'taken' | 'leftBecause' | 'leftLetters' | 'failures' | 'mayStillRun' | 'restarted'> {
  held?: { count: number; until: number }
  /** For a run that is no replay: the consumers that must receive a message for it to take effect. */
  waitsFor?: string[]
  /** Why a DLQ could not be emptied. */
  uncollected?: string
  /** It selects by `contains`, and has passed over a message that it could not read. */
  hasUnread?: true
  /** The position of the first letter that it came to. */
  first?: string
  /** Every letter up to this position is staged, taken or left. */
  cursor?: string
  /** Sent, with no final outcome yet. */
  flights: InFlight[]
  outcomes: Omit<Receipt, 'waiting'>
  /** How many of `outcomes.deadAgain` came back from a watched queue. */
  returned?: number
  /** By consumer. */
  health: Record<string, Health>
  /** The next wave waits until this time, to keep to `rate`. */
  notBefore: number
  /** When a letter was last sent or heard of. */
  movedAt: number
  trouble?: { message: string; since: number }
}

export interface Staged extends RowKey {
  /** As examined. */
  generation: number
  /** The fix, which is already in the archive. Only that of a blocked message has its subject. */
  edit?: { name: string; bytes: number; subject?: string }
  /** For a rewind: the newer versions that the consumer found. */
  undoes?: string[]
  /** For force: the row of steps that the consumer found for its key. */
  stepsId?: string
}

/** Only a letter that was sent to a watched queue has a `ReturnWait`. */
export interface InFlight extends RowKey, ReturnWait {
  /** As sent. */
  generation: number
  /** It has failed, and is being retried. */
  failing?: true
  deferredUntil?: number
}

/** How many left letters, and how many failures, a run names. */
export const MAX_EXAMPLES = 20

export function runPartition(kind: 'running' | 'ended'): string {
  return `:runs#${kind}`
}

/** In the index `groups`: the runs whose erasure is not finished. */
export const ERASING_RUNS = ':runs#erasing'

/** Takes the place of an erased run's title. */
export const ERASED_SELECTION = 'erased'

export function isErased({ selection }: StoredRun): boolean {
  return selection === ERASED_SELECTION
}

export const storedRuns = records<StoredRun>('run', ({ runId, startedAt, expiredAt, erasing, progress }) => {
  if (expiredAt) return { expiresAt: expiryAt(expiredAt) }
  const shelf = runPartition(progress.state === 'running' ? 'running' : 'ended')
  return { shelf, groupShelf: erasing && ERASING_RUNS, position: `${positionAt(startedAt)}#${runId}`, summary: runId }
})

export async function requireRun(context: OperatorContext, runId: string): Promise<Seen<StoredRun>> {
  const run = await storedRuns.read(context, runId)
  if (!run || !covers(context, run.value.consumers))
    throw new RequestError(`There is no run "${runId}". {"action":"runs"} shows the latest.`, 'NoSuchRun')
  return run
}

export function noProgress(now: number): StoredRun['progress'] {
  return {
    ...storedPhase({ name: 'collecting' }),
    taken: 0,
    leftBecause: {},
    leftLetters: [],
    failures: [],
    flights: [],
    outcomes: { resolved: 0, skipped: 0, deadAgain: 0 },
    health: {},
    notBefore: now,
    movedAt: now,
  }
}

/** When the wait for the letters sent to watched queues ends. 0 if there is none. */
export function lastDueIn({ flights }: Progress): number {
  return Math.max(0, ...flights.map(({ dueAt = 0 }) => dueAt))
}

export function leftIn({ leftBecause }: Progress): number {
  return Object.values(leftBecause).reduce((sum, count) => sum + count, 0)
}

export function leave(
  { leftBecause, leftLetters }: Progress,
  { id, consumer }: RowKey,
  finding: Omit<Finding<Obstacle>, keyof RowKey>,
): void {
  leftBecause[finding.outcome] = (leftBecause[finding.outcome] ?? 0) + 1
  if (leftLetters.length >= MAX_EXAMPLES) return
  // Cut short, because they live in the run's row.
  const reason = finding.reason && excerpt(finding.reason, 300)
  const issues = finding.issues
    ?.slice(0, 3)
    .map(({ path, message }) => ({ path: excerpt(path, 100), message: excerpt(message, 200) }))
  leftLetters.push({ id, consumer, outcome: finding.outcome, reason, issues })
}
