import pMap from 'p-map'
import { isRefusedContent } from '../../aws/sqs.ts'
import { isLetter, isReplaying, type LetterRow, mayHaveRun } from '../../store/letter.ts'
import { attemptsOf, type MessageRow } from '../../store/message-row.ts'
import { isTakenBy, reopenLetter } from '../../store/transitions/letters.ts'
import { isInHandler } from '../../store/where.ts'
import { inLanes } from '../chunks.ts'
import { AT_ONCE } from '../context.ts'
import { afterDiscard } from '../drain-requests.ts'
import type { Acted } from '../retries/on-request.ts'
import { noteRow } from '../table/indexes.ts'
import { lettersByName, nameOf, readManyRows } from '../table/rows.ts'
import { SendInDoubt } from '../watched/send.ts'
import { actionOf } from './actions.ts'
import { destinationNamed, requireDestination, sendsInOrder } from './destination.ts'
import type { RunContext } from './lease.ts'
import { leave, type Staged } from './state.ts'

/** Ends a lane without being a fault. */
const OUT_OF_TIME = Symbol('out of time')
const TAKEN_FIRST = { outcome: 'wrong-status', reason: 'Someone else acted on it first.' } as const
const UNCONFIRMED = { outcome: 'unconfirmed', reason: 'The send was never confirmed. It may have been sent.' } as const

/**
 * Changes each staged letter's row by compare-and-set, and for a replay then sends it. This can be repeated after a
 * crash at any point. A letter remains if it fails, if one before it in its FIFO group does, or if time runs out.
 *
 * `examined` has the wave's rows if they were just read. One that has changed since fails its write, and is read again.
 */
export async function act(run: RunContext, wave: Staged[], examined?: MessageRow[]) {
  const { context, spec, progress } = run
  const { onLetter, onWaiting, statuses } = actionOf(spec)
  const deadline = context.budget.slice()
  const rows = new Map((examined ?? (await readManyRows(context, wave))).map((row) => [nameOf(row), row]))
  const noLongerWaiting = `It is no longer ${statuses[0] === 'blocked' ? 'blocked' : 'being retried'}.`

  // Letters are taken side by side, also those that must then be sent in order.
  async function prepare(staged: Staged) {
    const seen = rows.get(nameOf(staged))
    const [taken] = await Promise.allSettled([isLetter(seen) && takeLetter(run, staged, seen)])
    const isInOrder = sendsInOrder(context, spec, staged.consumer)
    const lane = isInOrder ? `${staged.consumer}#${seen?.letter?.groupId}` : nameOf(staged)
    return { staged, seen, taken, lane, isInOrder }
  }

  const done = new Set<Staged>()
  const failures = await inLanes(
    await pMap(wave, prepare, AT_ONCE),
    ({ lane }) => lane,
    async ({ staged, seen, taken, isInOrder }) => {
      if (taken.status === 'rejected') throw taken.reason
      if (isInOrder && done.size > 0 && deadline()) throw OUT_OF_TIME
      if (taken.value) {
        await complete(run, staged, taken.value)
      } else if (onWaiting && seen && !(onLetter && seen.letter)) {
        const acted = await onWaiting(run, seen, staged)
        if (acted.taken) count(run, seen, acted)
        else leave(progress, staged, { outcome: 'wrong-status', reason: noLongerWaiting })
      } else {
        leave(progress, staged, TAKEN_FIRST)
      }
      done.add(staged)
    },
  )
  const remaining = wave.filter((staged) => !done.has(staged))
  return { remaining, failure: failures.find((each) => each !== OUT_OF_TIME) }
}

/** Opens again the staged letters that the run has taken, but does not know to have been sent. */
export async function abandon(run: RunContext, wave: Staged[]): Promise<void> {
  const rows = await lettersByName(run.context, wave)
  async function settle(staged: Staged) {
    const seen = rows.get(nameOf(staged))
    if (!isTakenBy(seen, run.runId)) return []
    // Taking it again completes a move that a crash cut short.
    const row = (await takeLetter(run, staged, seen)) ?? seen
    return { staged, row, isGivenBack: wasGivenBack(run, await giveBack(run, staged, row, UNCONFIRMED.reason)) }
  }
  for (const { staged, row, isGivenBack } of (await pMap(wave, settle, AT_ONCE)).flat()) {
    if (isGivenBack) leave(run.progress, row, UNCONFIRMED)
    else countLetter(run, staged, row)
  }
}

/** The row, if this run has changed it, now or before. */
async function takeLetter(run: RunContext, staged: Staged, seen: LetterRow): Promise<LetterRow | undefined> {
  const row = await actionOf(run.spec).onLetter?.(run, seen, staged)
  if (row) noteRow(run.context, row)
  return isTakenBy(row, run.runId) ? row : undefined
}

/** What is left to do once a letter's row has been changed. */
async function complete(run: RunContext, staged: Staged, row: LetterRow): Promise<void> {
  const { context, spec, progress } = run
  if (wasGivenBack(run, row)) return leave(progress, row, UNCONFIRMED)
  try {
    if (isUnsent(run, row, staged)) await requireDestination(context, row.consumer).send(row)
  } catch (error) {
    if (error instanceof SendInDoubt) return abandon(run, [staged])
    if (!isRefusedContent(error)) throw error
    await giveBack(run, staged, row, 'The queue refused the message.')
    return leave(progress, row, { outcome: 'unsendable', reason: error.message })
  }
  // A letter that moves to another consumer is discarded in its own.
  if (actionOf(spec).stops || spec.to) await afterDiscard(context, { ...staged, groupId: row.letter.groupId })
  countLetter(run, staged, row)
}

/** After a crash, a letter that the consumer has touched was certainly sent. Any other is sent again, harmlessly. */
function isUnsent({ spec }: RunContext, row: LetterRow, staged: Staged): boolean {
  const untouched = !row.mark && !row.verdict && attemptsOf(row) === 0
  // If this run sends nothing, the replay is another run's.
  return actionOf(spec).sends === true && untouched && isReplaying(row, staged.generation + 1)
}

/** Opens the letter again, unless it has been sent. */
async function giveBack(run: RunContext, staged: Staged, seen: LetterRow, reason: string) {
  const { context, runId } = run
  const row = await reopenLetter(context, seen, { reason, runId }, (current) => isUnsent(run, current, staged))
  return noteRow(context, row)
}

/** This run has opened the letter again, now or before a crash. Another may have done so after a replay of its own. */
function wasGivenBack({ runId }: RunContext, { letter }: MessageRow): boolean {
  return letter?.history.some((event) => event.event === 'reopened' && event.runId === runId) === true
}

function countLetter(run: RunContext, { generation }: Staged, row: LetterRow): void {
  const { context, spec, progress } = run
  count(run, row)
  if (!actionOf(spec).sends) return
  const tracked = destinationNamed(context, row.consumer)?.track(spec)
  progress.flights.push({ consumer: row.consumer, id: row.id, generation: generation + 1, ...tracked })
  if (mayHaveRun(row)) progress.restarted = (progress.restarted ?? 0) + 1
}

function count({ context, spec, progress }: RunContext, row: MessageRow, acted?: Acted): void {
  progress.taken++
  if (actionOf(spec).stops && isInHandler(row, context.host.now())) {
    progress.mayStillRun = (progress.mayStillRun ?? 0) + 1
  }
  const held = progress.held ?? { count: 0, until: 0 }
  if (acted?.heldUntil) progress.held = { count: held.count + 1, until: Math.max(held.until, acted.heldUntil) }
  if (acted?.needsConsumer) progress.waitsFor = [...new Set(progress.waitsFor).add(row.consumer)]
}
