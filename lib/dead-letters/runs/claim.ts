import { isLetter, type LetterRow, withEvent, withReplay } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { attemptsOf } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'
import { noteWritten } from '../partitions.ts'
import type { Job } from './job.ts'
import { movedAway, moveIn } from './move.ts'
import { appliesTo } from './order.ts'
import type { Staged } from './stored-run.ts'

/** The row, if this run has changed it, now or before. For a letter that moves, it is the row under the new consumer. */
export async function claimLetter(job: Job, staged: Staged, seen: LetterRow): Promise<LetterRow | undefined> {
  const row = await changeRow(job.context, seen, (current) => {
    if (!isLetter(current) || isTakenBy(job, current) || current.generation !== staged.generation) return undefined
    return appliesTo(job.order, current) ? changed(job, staged, current) : undefined
  })
  noteWritten(job.context, indexAttributesOf(row))
  if (!isLetter(row) || !isTakenBy(job, row)) return undefined
  const { movedTo, history } = row.letter
  if (!movedTo || history.at(-1)?.runId !== job.runId) return row
  const moved = await moveIn(job.context, row, movedTo, (copy) => replayed(job, staged, copy))
  noteWritten(job.context, indexAttributesOf(moved))
  return isLetter(moved) ? moved : undefined
}

export function isTakenBy({ runId }: Job, { letter }: LetterRow): boolean {
  return letter.history.some((event) => event.runId === runId)
}

function signatureOf({ context, runId, order: { by, reason } }: Job) {
  return { at: context.host.now(), by, reason, runId }
}

function changed(job: Job, staged: Staged, row: LetterRow): LetterRow {
  const { action, to = row.consumer } = job.order
  if (action === 'replay')
    return to === row.consumer ? replayed(job, staged, row) : movedAway(row, to, signatureOf(job))
  return withEvent(row, { event: action === 'discard' ? 'discarded' : 'restored', ...signatureOf(job) })
}

function replayed(job: Job, { edit: fix }: Staged, row: LetterRow): LetterRow {
  const { force, rewind, patch } = job.order
  const event = { ...signatureOf(job), fix: fix && (patch ? 'patch' : 'body'), edit: fix?.name, force, rewind } as const
  return withReplay(row, event, { bytes: fix?.bytes ?? row.letter.bytes })
}

/** After a crash, a letter that the consumer has touched was certainly sent. Any other is sent again, harmlessly. */
export function awaitsItsCarrier(row: LetterRow, staged: Staged): boolean {
  const untouched = !row.mark && !row.verdict && attemptsOf(row) === 0
  return untouched && row.letter.status === 'replaying' && row.generation === staged.generation + 1
}

/** A carrier that turns up after all is still good, until the letter is replayed again. True if the letter is open. */
export async function reopen(
  context: OperatorContext,
  seen: LetterRow,
  reason: string,
  isLost: (row: LetterRow) => boolean,
  runId?: string,
) {
  const row = await changeRow(context, seen, (current) =>
    isLetter(current) && isLost(current)
      ? withEvent(current, { event: 'reopened', at: context.host.now(), reason, runId })
      : undefined,
  )
  noteWritten(context, indexAttributesOf(row))
  return row.letter?.history.at(-1)?.event === 'reopened'
}
