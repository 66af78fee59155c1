import pMap from 'p-map'
import { isRefusedContent } from '../../aws/sqs.ts'
import { isLetter, type LetterRow } from '../../store/letter.ts'
import type { MessageRow } from '../../store/message-row.ts'
import { inLanes } from '../chunks.ts'
import { AT_ONCE } from '../context.ts'
import { afterDiscard } from '../drain-requests.ts'
import { mayHaveRun } from '../query/describe.ts'
import { isInHandler } from '../query/filter.ts'
import { steerer } from '../retries/on-request.ts'
import { lettersByName, nameOf, readManyRows } from '../table/rows.ts'
import { SendInDoubt } from '../watched/send.ts'
import { destinationNamed, requireDestination, sendsInOrder } from './destination.ts'
import type { RunContext } from './lease.ts'
import { leave, type Staged } from './state.ts'
import { awaitsItsCarrier, isTakenBy, reopen, takeLetter } from './take.ts'

/** Ends a lane without being a fault. */
const OUT_OF_TIME = Symbol('out of time')
const TAKEN_FIRST = { outcome: 'wrong-status', reason: 'Someone else acted on it first.' } as const
const UNCONFIRMED = { outcome: 'unconfirmed', reason: 'The send was never confirmed. It may have been sent.' } as const
const NO_LONGER_RETRYING = { outcome: 'wrong-status', reason: 'It is no longer being retried.' } as const

/**
 * Changes each staged letter's row by compare-and-set, and for a replay then sends it. This can be repeated after a
 * crash at any point. A letter remains if it fails, if one before it in its FIFO group does, or if time runs out.
 *
 * `examined` has the wave's rows if they were just read. One that has changed since fails its write, and is read again.
 */
export async function act(run: RunContext, wave: Staged[], examined?: MessageRow[]) {
  const { context, spec, progress } = run
  const deadline = context.budget.slice()
  const rows = new Map((examined ?? (await readManyRows(context, wave))).map((row) => [nameOf(row), row]))
  const steer = steererOf(run)

  async function claim(staged: Staged) {
    const seen = rows.get(nameOf(staged))
    const isSteered = steer && seen && !(spec.action === 'discard' && seen.letter)
    const [claimed] = await Promise.allSettled([!isSteered && isLetter(seen) && takeLetter(run, staged, seen)])
    const isInOrder = sendsInOrder(context, spec, staged.consumer)
    const lane = isInOrder ? `${staged.consumer}#${seen?.letter?.groupId}` : nameOf(staged)
    return { staged, claimed, lane, isInOrder, toSteer: isSteered ? seen : undefined }
  }

  const done = new Set<Staged>()
  const failures = await inLanes(
    await pMap(wave, claim, AT_ONCE),
    ({ lane }) => lane,
    async ({ staged, claimed, isInOrder, toSteer }) => {
      if (claimed.status === 'rejected') throw claimed.reason
      if (isInOrder && done.size > 0 && deadline()) throw OUT_OF_TIME
      if (toSteer) await steer?.(toSteer)
      else if (claimed.value) await complete(run, staged, claimed.value)
      else leave(progress, { id: staged.id, consumer: staged.consumer, ...TAKEN_FIRST })
      done.add(staged)
    },
  )
  const remaining = wave.filter((staged) => !done.has(staged))
  return { remaining, failure: failures.find((each) => each !== OUT_OF_TIME) }
}

/** What is left to do once a letter's row has been changed. */
async function complete(run: RunContext, staged: Staged, row: LetterRow): Promise<void> {
  const { context, runId, spec, progress } = run
  const isUnsent = (current: LetterRow) => awaitsItsCarrier(current, staged)
  if (wasGivenBack(run, row)) return leave(progress, { id: row.id, consumer: row.consumer, ...UNCONFIRMED })
  try {
    if (isUnsent(row)) await requireDestination(context, row.consumer).send(row)
  } catch (error) {
    if (error instanceof SendInDoubt) return abandon(run, [staged])
    if (!isRefusedContent(error)) throw error
    await reopen(context, row, 'The queue refused the message.', isUnsent, runId)
    return leave(progress, { id: row.id, consumer: row.consumer, outcome: 'unsendable', reason: error.message })
  }
  // A letter that moves to another consumer is discarded in its own.
  if (spec.action === 'discard' || spec.to) await afterDiscard(context, { ...staged, groupId: row.letter.groupId })
  take(run, staged, row)
}

/** The run opened the letter again, and crashed before it had counted that. */
function wasGivenBack({ runId }: RunContext, { letter }: LetterRow): boolean {
  return letter.history.some((event) => event.event === 'reopened' && event.runId === runId)
}

/** Gives a function that acts on a message that is being retried, if the run's action applies to those. */
function steererOf({ context, runId, spec, progress, lease }: RunContext) {
  const { action, by, principal, reason } = spec
  if (action !== 'retry' && action !== 'give-up' && action !== 'discard') return undefined
  const operator = { by, principal, reason, runId }
  const steer = steerer(context, { action, operator, askedAt: lease.run().value.startedAt })
  return async (row: MessageRow): Promise<void> => {
    const { taken, heldUntil } = await steer(row)
    if (!taken) return leave(progress, { id: row.id, consumer: row.consumer, ...NO_LONGER_RETRYING })
    progress.taken++
    if (action !== 'retry' && isInHandler(row, context.host.now())) {
      progress.mayStillRun = (progress.mayStillRun ?? 0) + 1
    }
    const { count, until } = progress.held ?? { count: 0, until: 0 }
    if (heldUntil) progress.held = { count: count + 1, until: Math.max(until, heldUntil) }
    if (heldUntil || action === 'retry') progress.waitsFor = [...new Set(progress.waitsFor).add(row.consumer)]
  }
}

function take({ context, spec, progress }: RunContext, { generation }: Staged, row: LetterRow): void {
  const { consumer, id } = row
  progress.taken++
  if (spec.action === 'replay') {
    const tracked = destinationNamed(context, consumer)?.track(spec)
    progress.flights.push({ consumer, id, generation: generation + 1, ...tracked })
    if (mayHaveRun(row)) progress.restarted = (progress.restarted ?? 0) + 1
  }
  if (spec.action === 'discard' && isInHandler(row, context.host.now())) {
    progress.mayStillRun = (progress.mayStillRun ?? 0) + 1
  }
}

/** Opens again the staged letters that the run has claimed, but does not know to have been sent. */
export async function abandon(run: RunContext, wave: Staged[]): Promise<void> {
  const { context, runId, progress } = run
  const rows = await lettersByName(context, wave)
  async function settle(staged: Staged) {
    const seen = rows.get(nameOf(staged))
    // Claiming it again completes a move that a crash cut short.
    const row = seen && isTakenBy(run, seen) && (await takeLetter(run, staged, seen))
    if (!row) return []
    const reopened = await reopen(context, row, UNCONFIRMED.reason, (each) => awaitsItsCarrier(each, staged), runId)
    return [{ staged, row, reopened: reopened || wasGivenBack(run, row) }]
  }
  for (const { staged, row, reopened } of (await pMap(wave, settle, AT_ONCE)).flat()) {
    if (reopened) leave(progress, { id: row.id, consumer: row.consumer, ...UNCONFIRMED })
    else take(run, staged, row)
  }
}
