import type { Received } from '../../aws/sqs.ts'
import { messageOf } from '../../message/delivery.ts'
import { digestOf, type Message } from '../../message/message.ts'
import type { WatchRegistration } from '../../settings.ts'
import { archiveMessage, deleteArchived } from '../../store/archive.ts'
import { withLetter } from '../../store/filing.ts'
import { isLetter, isSent, type LetterRow, withDeath } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { type LetterEvent, type MessageRow, newRow } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'
import { noteWritten } from '../table/indexes.ts'
import { readLetters } from '../table/rows.ts'
import { watchedCause } from './cause.ts'
import { isFromQueueOf } from './queues.ts'
import { noteReturn } from './returns.ts'
import { evidenceIn, identityOf } from './senders.ts'
import { readSentLetters } from './sent-letters.ts'

interface Death {
  message: Message
  cause: ReturnType<typeof watchedCause>
  identity: string
}

const DEAD = { action: 'dead-letter', why: 'queue-limit' } as const

/**
 * Reads the rows that a batch from a watched DLQ needs, and returns a function that stores one of its messages.
 * A message that has the SQS id of a letter's latest replay reopens that letter. Any other becomes a new letter,
 * whatever it holds: two messages with the same content may be two pieces of work.
 */
export async function watchedAdmitter(
  context: OperatorContext,
  watch: WatchRegistration,
  batch: Received[],
  asOf: number,
) {
  const deaths = new Map(batch.map((received) => [received, deathOf(watch, received, asOf)]))
  const identities = Array.from(deaths.values(), ({ identity }) => identity)
  const lettersSentWith = await readSentLetters(context, watch.name, identities)
  const letterSentAs = ({ identity, message }: Death) =>
    lettersSentWith(identity).find((row) => sendOf(row, message.id))
  // A replay that died before its id was on record has become a letter already, and must not reopen another.
  const replays = [...deaths.values()]
    .filter(letterSentAs)
    .map(({ message }) => ({ consumer: watch.name, id: message.id }))
  const filed = new Set((await readLetters(context, replays)).map(({ id }) => id))

  return async (received: Received): Promise<void> => {
    const death = deaths.get(received) ?? deathOf(watch, received, asOf)
    const letter = !filed.has(received.id) && letterSentAs(death)
    if (letter && (await reopen(context, letter, death))) return
    noteWritten(context, indexAttributesOf(await fileNew(context, death)))
    // A redrive policy keeps a message's id, so only another sender's message can be a replay under a new one.
    if (death.cause.sender !== 'sqs' && isFromQueueOf(watch, death.cause)) {
      await noteLookalike(context, lettersSentWith(death.identity), death)
    }
  }
}

function deathOf(watch: WatchRegistration, received: Received, asOf: number): Death {
  const evidence = evidenceIn(received, received.movedFrom)
  const { groupId = received.groupId, ...content } = evidence.message
  const message = { ...messageOf(received), ...content, groupId }
  const cause = watchedCause(watch, received, evidence, Math.max(asOf, received.sentAt))
  return { message, cause, identity: identityOf(message) }
}

async function fileNew(context: OperatorContext, { message, cause }: Death): Promise<MessageRow> {
  await archiveMessage(context, cause.consumer, message)
  const filed = await changeRow(context, newRow(cause.consumer, message.id, digestOf(message)), (row) => {
    const dead = { ...row, cause: { ...cause, id: row.id, generation: 0 }, verdict: DEAD }
    return row.letter ? undefined : withLetter(dead, message, context.host.now())
  })
  // This is a second delivery of a message that has been erased, so its body must not stay in the archive.
  if (filed.erased) await deleteArchived(context, filed)
  return filed
}

/** False if the letter has been replayed again since, or has moved: this message is then a second copy of it. */
async function reopen(context: OperatorContext, seen: LetterRow, { cause, message: { id } }: Death): Promise<boolean> {
  // A collector may have stored this death already, and crashed before it could delete the message from the DLQ.
  const deathIn = ({ letter }: MessageRow) =>
    letter?.history.find(({ event, messageId }) => event === 'died' && messageId === id)
  const row = await changeRow(context, seen, (current) => {
    if (!isLetter(current) || deathIn(current) || current.letter.movedTo) return undefined
    const { generation } = current
    if (latestSendOf(current)?.messageId !== id) return undefined
    const at = Math.max(cause.at, current.letter.history.at(-1)?.at ?? 0)
    return withDeath({ ...current, cause: { ...cause, id: current.id, generation, at }, verdict: DEAD }, at, id)
  })
  const death = deathIn(row)
  if (!isLetter(row) || !death) return false
  noteWritten(context, indexAttributesOf(row))
  await noteReturn(context, row, death.generation)
  return true
}

/**
 * A consumer that copies a message to the DLQ itself gives it a new id. So that its run still learns that replays are
 * coming back, one sent letter with the same content is marked. It stays sent, so a wrong guess loses nothing.
 */
async function noteLookalike(context: OperatorContext, candidates: LetterRow[], death: Death): Promise<void> {
  const { id } = death.message
  const markIn = ({ letter }: MessageRow) => letter?.history.find(({ lookalike }) => lookalike === id)
  const marked = candidates.filter(markIn)
  for (const candidate of marked.length > 0 ? marked : candidates) {
    const row = await changeRow(context, candidate, (current) => {
      if (!isLetter(current) || markIn(current) || !mayHaveReturnedAs(current, death)) return undefined
      const send = latestSendOf(current)
      const history = current.letter.history.map((event) => (event === send ? { ...event, lookalike: id } : event))
      return { ...current, letter: { ...current.letter, history } }
    })
    const mark = markIn(row)
    if (isLetter(row) && mark) return noteReturn(context, row, mark.generation)
  }
}

function mayHaveReturnedAs(row: LetterRow, { message, identity, cause }: Death): boolean {
  const { letter } = row
  const replayedAt = letter.history.findLast(({ event }) => event === 'replayed')?.at ?? 0
  if (!isSent(letter) || latestSendOf(row)?.lookalike || cause.at < replayedAt) return false
  const hasFrameworkId = identity !== digestOf(message)
  // A letter that has been patched since is still listed under its earlier content.
  return hasFrameworkId || identity === (letter.edit ?? row.digest)
}

/** `resolved` records a send, with the id that SQS gave it. */
function sendOf({ letter }: LetterRow, messageId: string): LetterEvent | undefined {
  return letter.history.find((event) => event.event === 'resolved' && event.messageId === messageId)
}

function latestSendOf({ letter, generation }: LetterRow): LetterEvent | undefined {
  return letter.history.find((event) => event.event === 'resolved' && event.generation === generation)
}
