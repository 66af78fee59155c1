/** The first step of an erasure: one write, which discards the message and strips its row. */

import { MINUTE } from '../../settings.ts'
import { readIfArchived } from '../../store/archive.ts'
import { withLetter } from '../../store/filing.ts'
import { isLetter, type LetterRow, withEvent } from '../../store/letter.ts'
import { groupNamed } from '../../store/letter-group.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { type Cleanup, type LetterEvent, type MessageRow, needsLetter, retryOf } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import { listedRowOf, waitingAttributesOf } from '../../store/waiting.ts'
import type { OperatorContext } from '../context.ts'
import { scheduleOf } from '../query/waiting.ts'
import { noteWritten } from '../table/indexes.ts'
import { anyOfWords } from './words.ts'

export interface Erasure extends Pick<LetterEvent, 'by' | 'principal' | 'reason' | 'expired'> {
  /** The words by which the person was searched for. A run may have been asked for the same. */
  searchedFor: readonly string[]
}

/** An invocation that read the message before its erasure could archive it again. None lasts longer than this. */
export const MAX_INVOCATION_MS = 15 * MINUTE

export async function markErased(context: OperatorContext, seen: MessageRow, erasure: Erasure): Promise<MessageRow> {
  // A blocked message's FIFO group is known only from the message.
  const groupId = retryOf(seen)?.blocked && (await readIfArchived(context, seen))?.groupId
  const row = await changeRow(context, seen, (current) => {
    const mustWaitForReplay = erasure.expired && current.letter?.status === 'replaying'
    return current.erased || mustWaitForReplay ? undefined : asErased(context, current, erasure, groupId)
  })
  noteWritten(context, { ...indexAttributesOf(row), ...waitingAttributesOf(row) })
  return row
}

/** `changeRow` strips any row that has `erased`. This adds that, with the events and what is left to clean up. */
function asErased(context: OperatorContext, row: MessageRow, erasure: Erasure, groupId?: string): MessageRow {
  const at = context.host.now()
  const isWaiting = !row.letter && (retryOf(row) !== undefined || needsLetter(row))
  const stopped = isWaiting ? discardedUnread(row, at, groupId) : row
  const listed = listedRowOf(stopped)
  if (!listed) return { ...row, erased: { at } }
  const isInUse = isWaiting || listed.letter.status === 'replaying' || row.mark !== undefined
  const cleanup: Cleanup = {
    runs: runsThatTouched(row),
    notBefore: isInUse ? at + MAX_INVOCATION_MS : at,
    traces: { ...tracesOf(listed, erasure), schedule: isWaiting ? scheduleOf(context, row) : undefined },
  }
  // One that has ended without being a letter has no history, and its row expires once its body is gone.
  const signed = isLetter(stopped) ? withErasure(stopped, erasure, at) : { ...row, archived: row.archived && false }
  return { ...signed, erased: { at, cleanup } }
}

/** A message that is not a letter yet has no history, so its verdict names the run that last acted on it. */
function runsThatTouched(row: MessageRow): string[] {
  const operator = row.verdict && 'operator' in row.verdict ? row.verdict.operator : undefined
  const actions = [...(row.letter?.history ?? []), operator, retryOf(row)?.release]
  return [...new Set([...actions.flatMap((action) => action?.runId ?? []), ...(row.fix?.runIds ?? [])])]
}

/** Makes a letter of a message that is being retried or is blocked, so that no copy of it runs, or is archived again. */
function discardedUnread(row: MessageRow, at: number, groupId: string | undefined): MessageRow {
  const message = { id: row.id, body: '', attributes: {}, groupId, sentAt: at, ...row.origin }
  return withLetter({ ...row, verdict: { action: 'discard', keep: true } }, message, at)
}

function withErasure(row: LetterRow, { searchedFor, ...signed }: Erasure, at: number): LetterRow {
  const { status } = row.letter
  const isSettled = status === 'resolved' || status === 'discarded'
  const settled = isSettled ? row : withEvent(row, { event: 'discarded', at })
  // The reason is kept for good, and "customer-7 asked" would keep the person with it.
  const reason = signed.reason?.replace(anyOfWords([row.cause.subject ?? '', ...searchedFor]), '*')
  return withEvent(settled, { event: 'erased', at, ...signed, reason }, { status: settled.letter.status })
}

function tracesOf({ consumer, cause, letter }: LetterRow, { searchedFor, expired }: Erasure) {
  const groups = letter.history.flatMap(({ event, class: failureClass, reason }) =>
    event === 'died' && failureClass && reason ? [groupNamed(consumer, failureClass, reason).id] : [],
  )
  // `archiveRetention` erases one old letter, so it leaves alone other runs that name the same subject.
  const words = cause.subject && !expired ? [cause.subject, ...searchedFor] : [...searchedFor]
  return { words, groups: [...new Set([letter.group.id, ...groups])], groupId: letter.groupId }
}
