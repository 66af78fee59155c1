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

/** Reads what a batch from a watched DLQ needs. Gives a function that files one of its messages, as a letter old or new. */
export async function watchedAdmitter(
  context: OperatorContext,
  watch: WatchRegistration,
  batch: Received[],
  asOf: number,
) {
  const deaths = new Map(batch.map((received) => [received, deathOf(watch, received, asOf)]))
  const identities = Array.from(deaths.values(), ({ identity }) => identity)
  const sentWith = await readSentLetters(context, watch.name, identities)

  return async (received: Received): Promise<void> => {
    const death = deaths.get(received) ?? deathOf(watch, received, asOf)
    const candidates = isFromQueueOf(watch, death.cause) ? sentWith(death.identity) : []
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
  // SQS has delivered it again since it was erased.
  if (filed.erased) await deleteArchived(context, filed)
  return filed
}

/** Each message reopens at most one letter, and each replay is reopened by at most one message. So none is lost. */
async function reopenOneOf(context: OperatorContext, candidates: LetterRow[], { message: { id }, cause }: Death) {
  const hasEvent = ({ letter }: LetterRow, name: string) =>
    letter.history.some(({ event, messageId }) => event === name && messageId === id)
  // A collector may have crashed before it could delete this message, either as a letter of its own or as a return.
  const filed = candidates.find((row) => row.id === id || hasEvent(row, 'died'))
  if (filed) return filed

  // A redrive policy keeps the id. So if SQS moved it, it is not the replay whose send answered another id.
  const byContent = (row: LetterRow) => cause.sender !== 'sqs' || !eventOfReplay(row, 'resolved')
  const byId = candidates.filter((row) => hasEvent(row, 'resolved'))
  for (const candidate of [...byId, ...candidates.filter(byContent)]) {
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

function eventOfReplay({ letter, generation }: LetterRow, name: 'resolved' | 'died') {
  return letter.history.find((event) => event.event === name && event.generation === generation)
}
