/** The letters of a watched queue. A replay's send is the event `resolved`, with the id that SQS gave it. */

import type { Aws } from '../../aws/connect.ts'
import type { Cause } from '../../message/cause.ts'
import { digestOf, type Message } from '../../message/message.ts'
import { archiveMessage, deleteArchived } from '../archive.ts'
import { isReplaying, type LetterRow, withDeath, withEvent, withLetter } from '../letter.ts'
import { type LetterEvent, type MessageRow, newRow, type Sending } from '../message-row.ts'
import { changeLetter, changeRow } from '../message-rows.ts'
import { FOUND_DEAD } from './deaths.ts'

type WatchedCause = Omit<Cause, 'id' | 'generation'>

/** Makes a new letter of a message in a watched DLQ. Doing it twice changes nothing. */
export async function fileWatched(aws: Aws, message: Message, cause: WatchedCause): Promise<MessageRow> {
  await archiveMessage(aws, cause.consumer, message)
  const filed = await changeRow(aws, newRow(cause.consumer, message.id, digestOf(message)), (row) => {
    const dead = { ...row, cause: { ...cause, id: row.id, generation: 0 }, verdict: FOUND_DEAD }
    return row.letter ? undefined : withLetter(dead, message, aws.host.now())
  })
  // This is a second delivery of a message that has been erased, so its body must not stay in the archive.
  if (filed.erased) await deleteArchived(aws, filed)
  return filed
}

/** Says that a send is about to be made. Another's mark is taken over if `mayRepeat`: it keeps its time, and belongs to nobody. */
export function markSending(aws: Aws, seen: LetterRow, token: string, mayRepeat: (earlier: Sending) => boolean) {
  const { generation } = seen
  return changeRow(aws, seen, (row) => {
    if (!isReplaying(row, generation)) return undefined
    const earlier = sendingOf(row)
    if (!earlier || earlier.token === token) return withSending(row, { generation, at: aws.host.now(), token })
    return mayRepeat(earlier) ? withSending(row, { generation, at: earlier.at }) : undefined
  })
}

export function unmarkSending(aws: Aws, seen: LetterRow, token: string) {
  return changeLetter(aws, seen, (row) => (sendingOf(row)?.token === token ? withSending(row, undefined) : undefined))
}

export function recordSent(aws: Aws, seen: LetterRow, messageId: string | undefined) {
  return changeLetter(aws, seen, (row) => {
    if (!sendingOf(row) || row.generation !== seen.generation || row.letter.movedTo) return undefined
    // A letter that was discarded meanwhile stays so. It needs the id too, or its next death would be a new letter.
    const status = row.letter.status === 'discarded' ? 'discarded' : 'resolved'
    const event = { event: 'resolved', outcome: 'sent', at: aws.host.now(), messageId } as const
    return withEvent(row, event, { status, sending: undefined })
  })
}

/** Opens the letter again, if the message that has come back is its latest send. */
export function recordReturn(aws: Aws, seen: LetterRow, messageId: string, cause: WatchedCause) {
  return changeLetter(aws, seen, (row) => {
    const { id, generation, letter } = row
    // A collector may have stored this death already, and crashed before it could delete the message from the DLQ.
    if (eventAbout(row, 'died', messageId) || letter.movedTo) return undefined
    if (latestSendOf(row)?.messageId !== messageId) return undefined
    const at = Math.max(cause.at, letter.history.at(-1)?.at ?? 0)
    return withDeath({ ...row, cause: { ...cause, id, generation, at }, verdict: FOUND_DEAD }, at, messageId)
  })
}

/** Notes on the latest send that the new letter `lookalike` may be this one, come back under another id. */
export function markLookalike(aws: Aws, seen: LetterRow, lookalike: string, mayBeIt: (row: LetterRow) => boolean) {
  return changeLetter(aws, seen, (row) => {
    if (lookalikeIn(row, lookalike) || !mayBeIt(row)) return undefined
    const send = latestSendOf(row)
    const history = row.letter.history.map((event) => (event === send ? { ...event, lookalike } : event))
    return { ...row, letter: { ...row.letter, history } }
  })
}

export function lookalikeIn({ letter }: MessageRow, id: string): LetterEvent | undefined {
  return letter?.history.find(({ lookalike }) => lookalike === id)
}

export function eventAbout({ letter }: MessageRow, name: 'died' | 'resolved', messageId: string) {
  return letter?.history.find((event) => event.event === name && event.messageId === messageId)
}

export function latestSendOf({ letter, generation }: LetterRow): LetterEvent | undefined {
  return letter.history.find((event) => event.event === 'resolved' && event.generation === generation)
}

export function sendingOf({ letter: { sending }, generation }: LetterRow): Sending | undefined {
  return sending?.generation === generation ? sending : undefined
}

function withSending(row: LetterRow, sending: Sending | undefined): LetterRow {
  return { ...row, letter: { ...row.letter, sending } }
}
