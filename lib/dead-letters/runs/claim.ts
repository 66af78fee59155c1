import { isLetter, type LetterRow, withEvent } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { attemptsOf } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { Desk } from '../desk.ts'
import { noteWritten } from '../shelves.ts'
import type { Job } from './job.ts'
import { APPLIES_TO } from './order.ts'
import type { Staged } from './stored-run.ts'

/** The row, if this run has changed it, now or before. */
export async function claimLetter(job: Job, staged: Staged, seen: LetterRow): Promise<LetterRow | undefined> {
  const row = await changeRow(job.desk, seen, (current) => {
    if (!isLetter(current) || isTakenBy(job, current) || current.generation !== staged.generation) return undefined
    return APPLIES_TO[job.order.action].includes(current.letter.status) ? changed(job, staged, current) : undefined
  })
  noteWritten(job.desk, indexAttributesOf(row))
  return isLetter(row) && isTakenBy(job, row) ? row : undefined
}

export function isTakenBy({ runId }: Job, { letter }: LetterRow): boolean {
  return letter.history.some((event) => event.runId === runId)
}

function changed({ desk, runId, order }: Job, { edit: fix }: Staged, row: LetterRow): LetterRow {
  const { action, by, reason, force, patch } = order
  const signed = { at: desk.host.now(), by, reason, runId }
  if (action !== 'replay') return withEvent(row, { event: action === 'discard' ? 'discarded' : 'restored', ...signed })
  const edit = fix?.name ?? row.letter.edit
  return withEvent(
    { ...row, generation: row.generation + 1, failures: {}, mark: undefined, verdict: undefined },
    { event: 'replayed', ...signed, fix: fix && (patch ? 'patch' : 'body'), edit, force },
    { edit, force, bytes: fix?.bytes ?? row.letter.bytes },
  )
}

/** After a crash, a letter that the consumer has touched was certainly sent. Any other is sent again, harmlessly. */
export function awaitsItsCarrier(row: LetterRow, staged: Staged): boolean {
  const untouched = !row.mark && !row.verdict && attemptsOf(row) === 0
  return untouched && row.letter.status === 'replaying' && row.generation === staged.generation + 1
}

/** A carrier that turns up after all is still good, until the letter is replayed again. True if the letter is open. */
export async function reopen(desk: Desk, seen: LetterRow, reason: string, isLost: (row: LetterRow) => boolean) {
  const row = await changeRow(desk, seen, (current) =>
    isLetter(current) && isLost(current)
      ? withEvent(current, { event: 'reopened', at: desk.host.now(), reason })
      : undefined,
  )
  noteWritten(desk, indexAttributesOf(row))
  return row.letter?.status === 'open'
}
