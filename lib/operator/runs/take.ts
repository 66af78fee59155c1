import { isLetter, type LetterRow, withEvent } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { attemptsOf } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'
import { noteWritten } from '../table/indexes.ts'
import { appliesTo, RUN_ACTIONS } from './actions.ts'
import type { RunContext } from './lease.ts'
import { movedAway, moveIn } from './move.ts'
import type { Staged } from './state.ts'

/** The row, if this run has changed it, now or before. For a letter that moves, it is the row under the new consumer. */
export async function takeLetter(run: RunContext, staged: Staged, seen: LetterRow): Promise<LetterRow | undefined> {
  const { context, runId, spec } = run
  const signed = { at: context.host.now(), by: spec.by, principal: spec.principal, reason: spec.reason, runId }
  const changed = (row: LetterRow) => RUN_ACTIONS[spec.action].change?.(row, signed, spec, staged) ?? row
  const row = await changeRow(context, seen, (current) => {
    if (!isLetter(current) || isTakenBy(run, current) || current.generation !== staged.generation) return undefined
    if (!appliesTo(spec, current)) return undefined
    return spec.to && spec.to !== current.consumer ? movedAway(current, spec.to, signed) : changed(current)
  })
  noteWritten(context, indexAttributesOf(row))
  if (!isLetter(row) || !isTakenBy(run, row)) return undefined
  const { movedTo, history } = row.letter
  if (!movedTo || history.at(-1)?.runId !== runId) return row
  const moved = await moveIn(context, row, movedTo, changed)
  noteWritten(context, indexAttributesOf(moved))
  return isLetter(moved) ? moved : undefined
}

export function isTakenBy({ runId }: RunContext, { letter }: LetterRow): boolean {
  return letter.history.some((event) => event.runId === runId)
}

/** After a crash, a letter that the consumer has touched was certainly sent. Any other is sent again, harmlessly. */
export function awaitsItsCarrier(row: LetterRow, staged: Staged): boolean {
  const untouched = !row.mark && !row.verdict && attemptsOf(row) === 0
  return untouched && row.letter.status === 'replaying' && row.generation === staged.generation + 1
}

/** True if the letter was reopened. Should its carrier arrive after all, it still runs, unless replayed again since. */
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
