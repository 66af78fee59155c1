import { isDeepStrictEqual } from 'node:util'
import { formatDuration } from '../../duration.ts'
import { MINUTE } from '../../settings.ts'
import { collect } from '../collect/collect.ts'
import { countMatches } from '../query/search.ts'
import { abandon, carryOut } from './carry-out.ts'
import { hasTurn } from './fifo-turn.ts'
import { isFailing } from './health.ts'
import type { Job } from './job.ts'
import type { Lease } from './lease.ts'
import { nextStretch, type Stretch } from './line.ts'
import { hearOutcomes } from './outcomes.ts'
import { consumersToCollect } from './selection.ts'
import { stage } from './stage.ts'
import { leftIn, type Progress } from './stored-run.ts'

export interface Shift extends Job {
  lease: Lease
  /** Examined, and waiting for room. */
  stretch?: Stretch
}

/** A run that gets nowhere for this long stops itself. */
export const PATIENCE_MS = 30 * MINUTE

/** Does the next thing that a run needs. False if that is to wait. */
export async function step(shift: Shift): Promise<boolean> {
  const { context, progress, lease } = shift
  const { cancelled } = lease.run().value
  if (cancelled) {
    const why = `Cancelled${cancelled.by ? ` by ${cancelled.by}` : ''}${cancelled.reason ? `: ${cancelled.reason}` : '.'}`
    return end(shift, 'cancelled', why)
  }
  if (progress.staged.length > 0) {
    // A crash must find the staged letters, and so must a run that wants the turn.
    if (!isDeepStrictEqual(lease.run().value.progress.staged, progress.staged)) await lease.save(progress)
    if (!(await hasTurn(shift))) return false
    await carryOut(shift, context.budget.slice())
    return moved(shift)
  }
  if (progress.exhausted) return end(shift, 'finished')
  if (!progress.prepared) return prepare(shift)
  return advance(shift)
}

async function prepare(shift: Shift): Promise<boolean> {
  const { context, order, progress, lease } = shift
  const { selection } = order
  const asOf = lease.run().value.startedAt
  const consumers = consumersToCollect(context, order)
  const { drained, intake } = await collect(context, {
    deadline: context.budget.slice(),
    thorough: true,
    asOf,
    consumers,
  })
  if (drained) {
    const { count, exact } =
      'filter' in selection
        ? await countMatches(context, selection.filter, context.budget.slice())
        : { count: selection.named.length, exact: true }
    Object.assign(progress, { prepared: true, total: exact ? count : undefined, uncollected: intake.problems[0] })
  }
  return moved(shift)
}

async function advance(shift: Shift): Promise<boolean> {
  const { context, order, progress } = shift
  const { cursor } = progress
  if (!shift.stretch?.letters.length) {
    shift.stretch = await nextStretch(context, order, cursor, progress.taken + leftIn(progress))
  }
  const heard = await hearOutcomes(context, progress)
  const failing = whyFailing(shift)
  if (failing && shift.stretch.letters.length > 0) return end(shift, 'stopped', failing)
  stage(progress, shift.stretch, order, context.host.now())
  if (heard || progress.cursor !== cursor || progress.exhausted) return moved(shift)
  if (context.host.now() - Math.max(progress.movedAt, progress.notBefore) < PATIENCE_MS) return false
  const silence = `None of the ${progress.flights.length} letters on their way has moved for ${formatDuration(PATIENCE_MS)}.`
  return end(shift, 'stopped', `${silence} Is the consumer running, and is its queue moving?`)
}

function whyFailing({ order, progress }: Shift): string | undefined {
  const [consumer, health] = Object.entries(progress.health).find(([, each]) => isFailing(each, order.tolerance)) ?? []
  if (!health) return undefined
  const example = progress.failures.findLast((failure) => failure.consumer === consumer)
  return (
    `${consumer} is still failing: ${Math.round(health.failed)} of its last ${Math.round(health.failed + health.succeeded)} ` +
    `replayed letters failed again${example ? `, as ${example.class} with ${JSON.stringify(example.error)}` : ''}. ` +
    'Fix that and replay again, or raise "tolerance".'
  )
}

async function moved({ context, progress, lease }: Shift): Promise<true> {
  progress.movedAt = context.host.now()
  progress.trouble = undefined
  await lease.save(progress)
  return true
}

export async function end(shift: Shift, state: Progress['state'], stoppedBecause?: string): Promise<true> {
  const { context, progress } = shift
  await abandon(shift)
  // Another run may have taken some since they were counted.
  const total = state === 'finished' ? progress.taken + leftIn(progress) : progress.total
  Object.assign(progress, { state, stoppedBecause, total, trouble: undefined, endedAt: context.host.now() })
  return true
}
