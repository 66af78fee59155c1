/** The first step of an erasure: one write, which discards the message and strips its row. */

import { MINUTE } from '../../settings.ts'
import { deleteOriginal, readIfArchived } from '../../store/archive.ts'
import { withLetter } from '../../store/filing.ts'
import { isLetter, type LetterRow, withEvent } from '../../store/letter.ts'
import { groupNamed } from '../../store/letter-group.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { type Cleanup, type LetterEvent, type MessageRow, needsLetter, retryOf } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import { waitingListOf } from '../../store/waiting.ts'
import type { OperatorContext } from '../context.ts'
import { noteWritten } from '../partitions.ts'
import { scheduleOf } from '../query/waiting.ts'

export interface Erasure extends Pick<LetterEvent, 'by' | 'principal' | 'reason' | 'expired'> {
  /** The words by which the person was searched for. A run may have been asked for the same. */
  searchedFor: readonly string[]
}

/** No invocation lasts longer, so after this none can still write to the archive what it read before. */
const MAX_INVOCATION_MS = 15 * MINUTE

export async function markErased(context: OperatorContext, seen: MessageRow, erasure: Erasure): Promise<MessageRow> {
  // A blocked message's FIFO group is known only from the message.
  const groupId = retryOf(seen)?.blocked && (await readIfArchived(context, seen))?.groupId
  // This one will never be a letter, so no later step would find it. It has finished, so nothing needs its body.
  if (waitingListOf(seen) === 'finished') await deleteOriginal(context, seen)
  const row = await changeRow(context, seen, (current) => {
    if (current.erased || (erasure.expired && current.letter?.status === 'replaying')) return undefined
    const at = context.host.now()
    const isWaiting = !current.letter && (retryOf(current) !== undefined || needsLetter(current))
    const letter = isWaiting ? discardedUnread(current, at, groupId) : current
    if (!isLetter(letter)) return { ...current, erased: { at } }
    const isInUse = isWaiting || letter.letter.status === 'replaying' || current.mark !== undefined
    const cleanup: Cleanup = {
      runs: [...new Set(letter.letter.history.flatMap(({ runId }) => runId ?? []))],
      notBefore: isInUse ? at + MAX_INVOCATION_MS : at,
      traces: { ...tracesOf(letter, erasure), schedule: isWaiting ? scheduleOf(context, current) : undefined },
    }
    return { ...withErasure(letter, erasure, at), erased: { at, cleanup } }
  })
  noteWritten(context, indexAttributesOf(row))
  return row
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
  const reason = signed.reason && masked(signed.reason, [row.cause.subject ?? '', ...searchedFor])
  return withEvent(settled, { event: 'erased', at, ...signed, reason }, { status: settled.letter.status })
}

/** The reason is kept for good, and "customer-7 asked" would keep the person with it. */
function masked(reason: string, names: string[]): string {
  return reason.replace(/[^\s,;:()"']*[^\s,;:()"'.]/g, (word) => (names.includes(word) ? '*' : word))
}

function tracesOf({ consumer, cause, letter }: LetterRow, { searchedFor, expired }: Erasure) {
  const groups = letter.history.flatMap(({ event, class: failureClass, reason }) =>
    event === 'died' && failureClass && reason ? [groupNamed(consumer, failureClass, reason).id] : [],
  )
  // A person's newer runs are none of `archiveRetention`'s business.
  const words = cause.subject && !expired ? [cause.subject, ...searchedFor] : [...searchedFor]
  return { words, groups: [...new Set([letter.group.id, ...groups])], groupId: letter.groupId }
}
