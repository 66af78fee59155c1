import pMap from 'p-map'
import { isLetter, type LetterRow } from '../../store/letter.ts'
import type { MessageRow } from '../../store/message-row.ts'
import { inLanes } from '../chunks.ts'
import { AT_ONCE } from '../context.ts'
import { steerer } from '../incidents/steer.ts'
import { afterDiscard } from '../nudges.ts'
import { lettersByName, nameOf, readManyRows } from '../query/rows.ts'
import { isInHandler } from '../query/run-outcome.ts'
import { awaitsItsCarrier, claimLetter, isTakenBy, reopen } from './claim.ts'
import { destinationNamed, requireDestination, sendsInOrder } from './destination.ts'
import type { RunContext } from './lease.ts'
import { leave, type Staged } from './stored-run.ts'

/** Ends a lane without being a fault. */
const OUT_OF_TIME = Symbol('out of time')
const TAKEN_FIRST = { outcome: 'wrong-status', reason: 'Someone else acted on it first.' } as const
const NO_LONGER_RETRYING = { outcome: 'wrong-status', reason: 'It is no longer being retried.' } as const

/**
 * Changes each staged letter's row by compare-and-set, and for a replay then sends it. This can be repeated after a
 * crash at any point. A letter remains if it fails, if one before it in its FIFO group does, or if time runs out.
 */
export async function act(run: RunContext, wave: Staged[]): Promise<{ remaining: Staged[]; failure?: unknown }> {
  const { context, spec, progress } = run
  const deadline = context.budget.slice()
  const rows = await readManyRows(context, wave)
  const steered = await steerWave(run, rows)
  const seen = new Map(rows.filter(isLetter).map((row) => [nameOf(row), row]))
  const claims = await pMap(
    wave.filter((staged) => !steered.has(nameOf(staged))),
    async (staged) => {
      const row = seen.get(nameOf(staged))
      const [claim] = await Promise.allSettled([row && claimLetter(run, staged, row)])
      return { staged, groupId: row?.letter.groupId, claim }
    },
    AT_ONCE,
  )
  const done = new Set<Staged>()
  const inOrder = (consumer: string) => sendsInOrder(context, spec, consumer)
  const failures = await inLanes(
    claims,
    ({ staged, groupId }) => (inOrder(staged.consumer) ? `${staged.consumer}#${groupId}` : nameOf(staged)),
    async ({ staged, claim }) => {
      if (claim.status === 'rejected') throw claim.reason
      if (done.size > 0 && inOrder(staged.consumer) && deadline()) throw OUT_OF_TIME
      const row = claim.value
      if (row && awaitsItsCarrier(row, staged)) await requireDestination(context, row.consumer).send(row)
      // A letter that moves to another consumer is discarded in its own.
      if (row && (spec.action === 'discard' || spec.to))
        await afterDiscard(context, { ...staged, groupId: row.letter.groupId })
      if (row) take(run, staged, row)
      else leave(progress, { id: staged.id, consumer: staged.consumer, ...TAKEN_FIRST })
      done.add(staged)
    },
  )
  const remaining = wave.filter((staged) => !done.has(staged) && steered.get(nameOf(staged))?.status !== 'fulfilled')
  const steeringFailures = [...steered.values()].flatMap((each) => (each.status === 'rejected' ? [each.reason] : []))
  return { remaining, failure: [...failures, ...steeringFailures].find((each) => each !== OUT_OF_TIME) }
}

/** Acts on the rows that are not to be changed as letters. Gives how that went for each, by name. */
async function steerWave({ context, runId, spec, progress, lease }: RunContext, rows: MessageRow[]) {
  const { action, by, principal, reason } = spec
  if (action !== 'retry' && action !== 'give-up' && action !== 'discard') return new Map<string, never>()
  const operator = { by, principal, reason, runId }
  const steer = steerer(context, { action, operator, askedAt: lease.run().value.startedAt })
  async function steerOne(row: MessageRow): Promise<void> {
    const { taken, heldUntil } = await steer(row)
    if (!taken) return leave(progress, { id: row.id, consumer: row.consumer, ...NO_LONGER_RETRYING })
    progress.taken++
    if (isInHandler(row, context.host.now()) && action !== 'retry')
      progress.mayStillRun = (progress.mayStillRun ?? 0) + 1
    const { count, until } = progress.held ?? { count: 0, until: 0 }
    if (heldUntil) progress.held = { count: count + 1, until: Math.max(until, heldUntil) }
  }
  const settle = async (row: MessageRow) => [nameOf(row), (await Promise.allSettled([steerOne(row)]))[0]] as const
  return new Map(
    await pMap(
      rows.filter((row) => action !== 'discard' || !row.letter),
      settle,
      AT_ONCE,
    ),
  )
}

function take({ context, spec, progress }: RunContext, { generation }: Staged, row: LetterRow): void {
  const { consumer, id } = row
  progress.taken++
  if (spec.action === 'replay') {
    const tracked = destinationNamed(context, consumer)?.track(spec)
    progress.flights.push({ consumer, id, generation: generation + 1, ...tracked })
  }
  if (spec.action === 'discard' && isInHandler(row, context.host.now())) {
    progress.mayStillRun = (progress.mayStillRun ?? 0) + 1
  }
}

/** For a run that ends with letters staged: opens again those that it claimed but may not have sent. */
export async function abandon(run: RunContext, wave: Staged[]): Promise<void> {
  const { context, runId, progress } = run
  const reason = 'The run ended before it could confirm the send.'
  const rows = await lettersByName(context, wave)
  async function settle(staged: Staged) {
    const seen = rows.get(nameOf(staged))
    // Claiming it again completes a move that a crash cut short.
    const row = seen && isTakenBy(run, seen) && (await claimLetter(run, staged, seen))
    if (!row) return []
    const reopened = await reopen(context, row, reason, (current) => awaitsItsCarrier(current, staged), runId)
    return [{ staged, row, reopened }]
  }
  for (const { staged, row, reopened } of (await pMap(wave, settle, AT_ONCE)).flat()) {
    if (reopened) leave(progress, { id: row.id, consumer: row.consumer, outcome: 'unconfirmed', reason })
    else take(run, staged, row)
  }
}
