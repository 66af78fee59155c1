/**
 * A watched queue's consumer has no ledger, so a message that is sent twice runs twice. Each send is therefore marked in
 * the letter's row first. A mark with no record after it means that the message may have been sent, and it is not sent again.
 */

import type { Call } from '../../aws/call.ts'
import { queue } from '../../aws/sqs.ts'
import { AwsError } from '../../aws/transport.ts'
import { isFifo, MINUTE, type WatchRegistration } from '../../settings.ts'
import { readArchived } from '../../store/archive.ts'
import { fifoFields, isReplaying, type LetterRow } from '../../store/letter.ts'
import type { Sending } from '../../store/message-row.ts'
import { markSending, recordSent, sendingOf, unmarkSending } from '../../store/transitions/watched.ts'
import type { OperatorContext } from '../context.ts'
import { noteRow } from '../table/indexes.ts'
import { identityOf } from './senders.ts'
import { sentLetterNotes } from './sent-letters.ts'

/** An earlier try may have reached the queue. */
export class SendInDoubt extends Error {}

/** A FIFO queue drops a repeat for five minutes. The last is left for the request to get there. */
const DEDUPLICATED_MS = 4 * MINUTE

/** Returns a function that sends a letter that a run has taken, and records that. It can be called again after any failure. */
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

  /** Nothing, if the letter is no longer to be sent. */
  async function mark(seen: LetterRow, token: string): Promise<LetterRow | undefined> {
    const row = await markSending(context, seen, token, isDeduplicated)
    if (!isReplaying(row, seen.generation)) return undefined
    const sending = sendingOf(row)
    if (sending && (sending.token === token || isDeduplicated(sending))) return row
    throw new SendInDoubt()
  }

  async function record(seen: LetterRow, messageId: string | undefined): Promise<void> {
    noteRow(context, await recordSent(context, seen, messageId))
  }

  return async (taken: LetterRow): Promise<void> => {
    const key = `${taken.id}#${taken.generation}`
    const tried = tries.get(key) ?? { token: host.uuid() }
    tries.set(key, tried)
    if (tried.sent) return record(taken, tried.sent.messageId)

    const { body, attributes } = await readArchived(context, taken, taken.letter.edit)
    await noteSent(identityOf({ body, attributes }), taken.id)
    await untilSqsAnswers()
    const row = await mark(taken, tried.token)
    if (!row) return
    const messageId = await work.send({ body, attributes, ...fifoFields(row, fifo) }).catch(async (error) => {
      if (wasRefused(error)) {
        await unmarkSending(context, row, tried.token)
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
