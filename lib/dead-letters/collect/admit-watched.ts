import type { Received } from '../../aws/sqs.ts'
import { messageOf } from '../../message/delivery.ts'
import { digestOf, type Message } from '../../message/message.ts'
import type { WatchRegistration } from '../../settings.ts'
import { archiveMessage, deleteArchived } from '../../store/archive.ts'
import { withLetter } from '../../store/filing.ts'
import { isLetter, type LetterRow, withDeath } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { type MessageRow, newRow } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'
import { noteWritten } from '../partitions.ts'
import { isFromQueueOf } from '../query/watched.ts'
import { evidenceIn, identityOf } from './senders.ts'
import { readSentLetters } from './sent-letters.ts'
import { watchedCause } from './watched-cause.ts'

interface Death {
  message: Message
  cause: ReturnType<typeof watchedCause>
  identity: string
}

const DEAD = { action: 'dead-letter', why: 'queue-limit' } as const

/**
 * Reads the rows that a batch from a watched DLQ needs, and returns a function that stores one of its messages.
 * A replay that has died again reopens its letter. Any other message becomes a new letter.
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

  return async (received: Received): Promise<void> => {
    const death = deaths.get(received) ?? deathOf(watch, received, asOf)
    const candidates = isFromQueueOf(watch, death.cause) ? lettersSentWith(death.identity) : []
    const row = (await reopenOneOf(context, candidates, death)) ?? (await fileNew(context, death))
    noteWritten(context, indexAttributesOf(row))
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

/**
 * Returns the letter that this message is a replay of, reopened, or undefined if there is none.
 * Each replay accounts for only one message, so two messages with the same content never share a letter.
 */
async function reopenOneOf(context: OperatorContext, candidates: LetterRow[], death: Death) {
  const { cause } = death
  const { id } = death.message
  const hasEvent = ({ letter }: LetterRow, name: 'resolved' | 'died') =>
    letter.history.some(({ event, messageId }) => event === name && messageId === id)
  // A collector may have stored this message already, and crashed before it could delete it from the DLQ.
  const alreadyStored = candidates.find((row) => row.id === id || hasEvent(row, 'died'))
  if (alreadyStored) return alreadyStored

  const byId = candidates.filter((row) => hasEvent(row, 'resolved'))
  const byContent = candidates.filter((row) => matchesByContent(row, death))
  for (const candidate of [...byId, ...byContent]) {
    const row = await changeRow(context, candidate, (current) => {
      if (!isLetter(current) || eventOfReplay(current, 'died') || current.letter.movedTo) return undefined
      const { generation } = current
      const at = Math.max(cause.at, current.letter.history.at(-1)?.at ?? 0)
      return withDeath({ ...current, cause: { ...cause, id: current.id, generation, at }, verdict: DEAD }, at, id)
    })
    if (isLetter(row) && hasEvent(row, 'died')) return row
  }
  return undefined
}

/** Whether the message can be taken for this letter's latest replay, although no SQS id says so. */
function matchesByContent(row: LetterRow, { message, cause, identity }: Death): boolean {
  // A discarded letter stays discarded, so a wrong match would hide a new message.
  if (row.letter.status === 'discarded') return false
  // A redrive policy keeps the message's id. If the replay's id is on record, this is some other message.
  if (cause.sender === 'sqs' && eventOfReplay(row, 'resolved')) return false
  const hasFrameworkId = identity !== digestOf(message)
  // A letter that has been patched since is still listed under its earlier content.
  return hasFrameworkId || identity === (row.letter.edit ?? row.digest)
}

/** The event of that name since the letter's latest replay. `resolved` records the send. */
function eventOfReplay({ letter, generation }: LetterRow, name: 'resolved' | 'died') {
  return letter.history.find((event) => event.event === name && event.generation === generation)
}
