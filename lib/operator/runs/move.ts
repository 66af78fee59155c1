/**
 * A consumer can read only its own rows and objects, so a letter that is replayed to another is copied there, with its
 * id and history. The old row is closed first, by the same compare-and-set as any replay, so that only one can run.
 */

import { archiveMessage, readIfArchived } from '../../store/archive.ts'
import { type LetterRow, withEvent } from '../../store/letter.ts'
import { groupOf } from '../../store/letter-group.ts'
import { type MessageRow, newRow } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'
import type { Signed } from './actions.ts'

export function movedAway(row: LetterRow, to: string, signed: Signed): LetterRow {
  return withEvent(row, { event: 'discarded', ...signed, reason: `Moved to ${to}` }, { movedTo: to })
}

/** Writes the row under the new consumer, as `replayed` makes it. Doing this twice changes nothing. */
export async function moveIn(
  context: OperatorContext,
  old: LetterRow,
  consumer: string,
  replayed: (row: LetterRow) => LetterRow,
): Promise<MessageRow> {
  const cause = { ...old.cause, consumer }
  const history = old.letter.history.slice(0, -1)
  const letter = { ...old.letter, group: groupOf(consumer, cause), history, movedTo: undefined }
  const copy = replayed({ ...old, consumer, cause, letter })
  for (const edit of new Set([undefined, copy.letter.edit])) {
    const message = await readIfArchived(context, old, edit)
    if (message) await archiveMessage(context, consumer, message, edit)
  }
  // A letter that moves back finds its old row, which the counters know.
  return changeRow(context, newRow(consumer, old.id, old.digest), (current) =>
    current.generation > old.generation
      ? undefined
      : { ...copy, letter: { ...copy.letter, counted: current.letter?.counted } },
  )
}
