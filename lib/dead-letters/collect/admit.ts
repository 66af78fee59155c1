import type { Received } from '../../aws/sqs.ts'
import type { Cause } from '../../message/cause.ts'
import { messageOf } from '../../message/delivery.ts'
import { digestOf } from '../../message/message.ts'
import { isFifo, queueNameOf, type Registration } from '../../settings.ts'
import { archiveMessage } from '../../store/archive.ts'
import { hasReceipt, matchesRow, withLetter } from '../../store/filing.ts'
import { followVerdict } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { attemptsOf, type MessageRow, newRow } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { Desk } from '../desk.ts'
import { noteWritten } from '../shelves.ts'
import { type Claim, circumstancesOf } from './identify.ts'

export interface Arrival {
  consumer: Registration
  received: Received
  claim?: Claim
  /** Stands in for a time of death that nobody recorded. */
  noticedAt: number
}

/** Once this returns, the archive and the table hold all that the arrival had to tell, and it can be deleted. */
export async function admit(desk: Desk, arrival: Arrival, rows: Map<string, MessageRow>): Promise<void> {
  const { consumer, received, claim } = arrival
  const claimed = claim && rows.get(claim.id)
  if (claimed && matchesRow(claim, claimed)) return record(desk, arrival, claimed, claim)
  if (!received.movedFrom && (await hasReceipt(desk, consumer.name, received))) return
  const row = rows.get(received.id) ?? newRow(consumer.name, received.id, digestOf(received))
  return record(desk, arrival, row, { id: row.id, generation: 0, message: messageOf(received) })
}

async function record(desk: Desk, arrival: Arrival, seen: MessageRow, claim: Claim): Promise<void> {
  if (!isNews(seen, claim)) return
  const message = claim.message && { ...claim.message, ...originOf(seen, arrival.received) }
  if (message && !seen.letter) await archiveMessage(desk, seen.consumer, message)
  const row = await changeRow(desk, seen, (current) => {
    if (!isNews(current, claim)) return undefined
    const dead = current.verdict?.action === 'dead-letter' ? current : sentenced(current, arrival)
    const now = desk.host.now()
    return message && !dead.letter ? withLetter(dead, message, now) : followVerdict(dead, now)
  })
  noteWritten(desk, indexAttributesOf(row))
}

/** The copy in the DLQ has the DLQ's own time and sequence number. */
function originOf({ origin }: MessageRow, { movedFrom, sequence }: Received) {
  // Of the messages that SQS moves together only some have a row, and two queues' numbers cannot be compared.
  return movedFrom ? { ...origin, sequence } : origin
}

/** False for a second copy of one death, and for a stray copy of a message that has since finished or been replayed. */
function isNews({ generation, verdict, letter }: MessageRow, claim: Claim): boolean {
  if (claim.generation !== generation) return false
  if (verdict?.action === 'dead-letter') return !letter
  return verdict === undefined || verdict.action === 'retry'
}

/** The verdict keeps any copy that is still on its way from running beside a replay. */
function sentenced(row: MessageRow, { consumer, received, noticedAt }: Arrival): MessageRow {
  const { why, error } = circumstancesOf(received)
  const lastFailure = row.cause?.generation === row.generation ? row.cause : undefined
  const { subject, eventType, envelope } = row.cause ?? {}
  const cause: Cause = {
    id: row.id,
    consumer: row.consumer,
    queue: queueNameOf(consumer),
    generation: row.generation,
    class: 'unknown',
    error,
    subject,
    eventType,
    envelope,
    ...lastFailure,
    why,
    attempts: attemptsOf(row),
    // A FIFO queue stamps a message when it moves it. A standard queue keeps the time of sending.
    at: isFifo(consumer.queueArn) ? received.sentAt : noticedAt,
  }
  return { ...row, cause, mark: undefined, verdict: { action: 'dead-letter', why: 'queue-limit' } }
}
