/**
 * A watched queue's consumer has no ledger, so a message that is sent twice runs twice. Each send is therefore marked in
 * the letter's row first. A mark with no record after it means that the message may have been sent, and it is not sent again.
 */
import type { Call } from '../../aws/call.ts'
import { queue } from '../../aws/sqs.ts'
import { AwsError } from '../../aws/transport.ts'
import { isFifo, MINUTE, type WatchRegistration } from '../../settings.ts'
import { readArchived } from '../../store/archive.ts'
import { fifoFields, isLetter, type LetterRow, withEvent } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import type { MessageRow, Sending } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'
import { noteWritten } from '../table/indexes.ts'
import { identityOf } from './senders.ts'
import { sentLetterNotes } from './sent-letters.ts'

/** An earlier try may have reached the queue. */
export class SendInDoubt extends Error {}

/** A FIFO queue drops a repeat for five minutes. The last is left for the request to get there. */
const DEDUPLICATED_MS = 4 * MINUTE

/** Returns a function that sends a claimed letter and records that. It can be called again after any failure. */
export function onceSender(context: OperatorContext, { name, queueUrl = '', queueArn = '' }: WatchRegistration) {
  const { host } = context
  const withoutRetries: Call = (service, operation, input) => context.call(service, operation, input, { tries: 1 })
  const work = queue(withoutRetries, queueUrl)
  const fifo = isFifo(queueArn)
  const noteSent = sentLetterNotes(context, name)
  /** For each replay: the token of a mark after which nothing was sent, or the SQS id that is yet to be recorded. */
  const tries = new Map<string, { token: string; sent?: { messageId?: string } }>()
  let probe: Promise<unknown> | undefined

  const isDeduplicated = ({ at }: Sending) => fifo && host.now() - at < DEDUPLICATED_MS

  /** While SQS is down, each send would leave one more letter in doubt. */
  function untilSqsAnswers(): Promise<unknown> {
    probe ??= work.attributes('QueueArn').catch((error) => {
      if (wasRefused(error)) return
      probe = undefined
      throw error
    })
    return probe
  }

  /** Nothing, if the letter is no longer to be sent. A mark that is taken over keeps its time, and belongs to nobody. */
  async function mark(seen: LetterRow, token: string): Promise<LetterRow | undefined> {
    const { generation } = seen
    const isToBeSent = (row: MessageRow): row is LetterRow =>
      isLetter(row) && row.generation === generation && row.letter.status === 'replaying'
    const row = await changeRow(context, seen, (current) => {
      if (!isToBeSent(current)) return undefined
      const earlier = sendingOf(current)
      if (!earlier || earlier.token === token) return withSending(current, { generation, at: host.now(), token })
      return isDeduplicated(earlier) ? withSending(current, { generation, at: earlier.at }) : undefined
    })
    if (!isToBeSent(row)) return undefined
    const sending = sendingOf(row)
    if (sending && (sending.token === token || isDeduplicated(sending))) return row
    throw new SendInDoubt()
  }

  function unmark(seen: LetterRow, token: string): Promise<unknown> {
    return changeRow(context, seen, (row) =>
      isLetter(row) && sendingOf(row)?.token === token ? withSending(row, undefined) : undefined,
    )
  }

  async function record(seen: LetterRow, messageId: string | undefined): Promise<void> {
    const row = await changeRow(context, seen, (current) => {
      if (!isLetter(current) || !sendingOf(current) || current.generation !== seen.generation) return undefined
      if (current.letter.movedTo) return undefined
      // A letter that was discarded meanwhile stays so. It needs the id too, or its next death would be a new letter.
      const status = current.letter.status === 'discarded' ? 'discarded' : 'resolved'
      const event = { event: 'resolved', outcome: 'sent', at: host.now(), messageId } as const
      return withEvent(current, event, { status, sending: undefined })
    })
    noteWritten(context, indexAttributesOf(row))
  }

  return async (claimed: LetterRow): Promise<void> => {
    const key = `${claimed.id}#${claimed.generation}`
    const tried = tries.get(key) ?? { token: host.uuid() }
    tries.set(key, tried)
    if (tried.sent) return record(claimed, tried.sent.messageId)

    const { body, attributes } = await readArchived(context, claimed, claimed.letter.edit)
    await noteSent(identityOf({ body, attributes }), claimed.id)
    await untilSqsAnswers()
    const row = await mark(claimed, tried.token)
    if (!row) return
    const messageId = await work.send({ body, attributes, ...fifoFields(row, fifo) }).catch(async (error) => {
      if (wasRefused(error)) {
        await unmark(row, tried.token)
      } else {
        tries.delete(key)
        probe = undefined
      }
      throw error
    })
    tried.sent = { messageId }
    await record(row, messageId)
  }
}

/** After a timeout or a server's error, the request may still have taken effect. */
function wasRefused(error: unknown): boolean {
  return error instanceof AwsError && error.status !== undefined && error.status < 500
}

function sendingOf({ letter: { sending }, generation }: LetterRow): Sending | undefined {
  return sending?.generation === generation ? sending : undefined
}

function withSending(row: LetterRow, sending: Sending | undefined): LetterRow {
  return { ...row, letter: { ...row.letter, sending } }
}
