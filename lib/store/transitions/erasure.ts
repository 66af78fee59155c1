/** Erasing a message's row. The first write discards the message, and from then on `changeRow` strips the row. */

import type { Aws } from '../../aws/connect.ts'
import { anyOfWords } from '../../message/text.ts'
import { MINUTE } from '../../settings.ts'
import { readIfArchived } from '../archive.ts'
import { isLetter, type LetterRow, withEvent, withLetter } from '../letter.ts'
import { groupNamed } from '../letter-group.ts'
import {
  type Cleanup,
  type LetterEvent,
  type MessageRow,
  type OperatorAction,
  operatorOf,
  retryOf,
} from '../message-row.ts'
import { changeRow } from '../message-rows.ts'
import { listedRowOf } from '../waiting.ts'
import { isIn, isWaiting, scheduleOf } from '../where.ts'

export interface Erasure extends Pick<LetterEvent, 'by' | 'principal' | 'reason' | 'expired'> {
  /** The words by which the person was searched for. A run may have been asked for the same. */
  searchedFor: readonly string[]
}

/** An invocation that read the message before its erasure could archive it again. None lasts longer than this. */
export const MAX_INVOCATION_MS = 15 * MINUTE

/** `scheduleGroup` is its consumer's. */
export async function markErased(aws: Aws, seen: MessageRow, erasure: Erasure, scheduleGroup: string | undefined) {
  // A blocked message's FIFO group is known only from the message.
  const groupId = isIn(seen, 'blocked') ? (await readIfArchived(aws, seen))?.groupId : undefined
  return changeRow(aws, seen, (row) => {
    const mustWaitForReplay = erasure.expired && row.letter?.status === 'replaying'
    if (row.erased || mustWaitForReplay) return undefined
    return asErased(row, erasure, { at: aws.host.now(), groupId, scheduleGroup })
  })
}

/** Says what is still to be cleaned up, or with no `cleanup` that nothing is. */
export function recordCleanup(aws: Aws, seen: MessageRow, cleanup: Cleanup | undefined) {
  return changeRow(aws, seen, (row) =>
    row.erased?.cleanup ? { ...row, erased: { at: row.erased.at, cleanup } } : undefined,
  )
}

/** For a run whose reason names a person who has been erased. The message may be anyone's. */
export function removeReason(aws: Aws, seen: MessageRow, runId: string) {
  const cleared = <Action extends OperatorAction>(action: Action) =>
    action.runId === runId ? { ...action, reason: undefined } : action
  return changeRow(aws, seen, (row) => {
    if (!hasReasonOf(row, runId)) return undefined
    const { letter, verdict } = row
    const operator = operatorOf(row)
    return {
      ...row,
      verdict: verdict && { ...verdict, ...(operator && { operator: cleared(operator) }) },
      letter: letter && { ...letter, history: letter.history.map(cleared) },
    }
  })
}

export function hasReasonOf(row: MessageRow, runId: string): boolean {
  const actions = [operatorOf(row), ...(row.letter?.history ?? [])]
  return actions.some((action) => action?.runId === runId && action.reason !== undefined)
}

/** Adds `erased`, with the events and what is left to clean up. */
function asErased(
  row: MessageRow,
  erasure: Erasure,
  known: { at: number; groupId?: string; scheduleGroup?: string },
): MessageRow {
  const { at, groupId, scheduleGroup } = known
  const isLive = isIn(row, 'dying') || isWaiting(row)
  const stopped = isLive ? discardedUnread(row, at, groupId) : row
  const listed = listedRowOf(stopped)
  if (!listed) return { ...row, erased: { at } }
  const isInUse = isLive || listed.letter.status === 'replaying' || row.mark !== undefined
  const cleanup: Cleanup = {
    runs: runsThatTouched(row),
    notBefore: isInUse ? at + MAX_INVOCATION_MS : at,
    traces: { ...tracesOf(listed, erasure), schedule: scheduleOf(row, scheduleGroup) },
  }
  // One that has ended without being a letter has no history, and its row expires once its body is gone.
  const signed = isLetter(stopped) ? withErasure(stopped, erasure, at) : { ...row, archived: row.archived && false }
  return { ...signed, erased: { at, cleanup } }
}

/** A message that is not a letter yet has no history, so its verdict names the run that last acted on it. */
function runsThatTouched(row: MessageRow): string[] {
  const actions = [...(row.letter?.history ?? []), operatorOf(row), retryOf(row)?.release]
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
