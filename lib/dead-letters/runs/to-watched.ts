/** A watched queue's consumer knows nothing of us. It is sent the real message, and success is that none comes back. */
import { queue } from '../../aws/sqs.ts'
import { parsed } from '../../message/is-json.ts'
import type { StoredMessage } from '../../message/message.ts'
import { isFifo, MINUTE, SECOND, type WatchRegistration } from '../../settings.ts'
import { readArchived } from '../../store/archive.ts'
import { isLetter, type LetterRow, withEvent } from '../../store/letter.ts'
import { indexAttributesOf } from '../../store/letter-index.ts'
import { changeRow } from '../../store/message-rows.ts'
import { collect, isComplete } from '../collect/collect.ts'
import { identityOf } from '../collect/senders.ts'
import { sentLetterNotes } from '../collect/sent-letters.ts'
import type { OperatorContext } from '../context.ts'
import { noteWritten } from '../partitions.ts'
import { whyUnsendable } from '../query/watched.ts'
import type { RunSpec } from './spec.ts'
import type { InFlight } from './stored-run.ts'
import { fifoFields, pollLetters } from './to-consumer.ts'

/** SQS's counts of a queue's messages can be this far behind. */
const DEPTH_LAG_MS = MINUTE
/** With no redrive policy, the consumer moves a message itself, after retries that we cannot see. */
const DEFAULT_WAIT_MS = 5 * MINUTE
/** A consumer may hold a message for longer than the queue's visibility timeout, or be slow to ask for it. */
const MARGIN = { factor: 1.5, ms: 5 * SECOND }

export function toWatched(context: OperatorContext, watch: WatchRegistration) {
  const { host } = context
  const work = queue(context.call, watch.queueUrl ?? '')
  const fifo = isFifo(watch.queueArn ?? '')
  const noteSent = sentLetterNotes(context, watch.name)
  /** If a send cannot be recorded, the next try only records it. */
  const unrecorded = new Map<string, string | undefined>()

  async function send(row: LetterRow): Promise<string | undefined> {
    const { body, attributes } = await readArchived(context, row, row.letter.edit)
    await noteSent(identityOf({ body, attributes }), row.id)
    return work.send({ body, attributes, ...fifoFields(row, fifo) })
  }

  async function recordSend(seen: LetterRow, messageId: string | undefined): Promise<void> {
    const row = await changeRow(context, seen, (current) => {
      // It may have come back already, or been discarded.
      if (!isLetter(current) || current.generation !== seen.generation || current.letter.status !== 'replaying') return
      return withEvent(current, { event: 'resolved', outcome: 'sent', at: host.now(), messageId })
    })
    noteWritten(context, indexAttributesOf(row))
  }

  /** Sets each letter's `dueAt`, and gives those that the queue has had time enough to dead-letter. */
  async function outwaited(letters: InFlight[]): Promise<Set<InFlight>> {
    // Without these counts nothing can be concluded, but a letter that came back is still news.
    const state = await readQueue().catch(() => undefined)
    const now = host.now()
    const { intake } = await collect(context, {
      deadline: context.budget.slice(),
      thorough: true,
      consumers: [watch],
      asOf: now,
    })
    const isOver = (sent: InFlight) => {
      if (!state) return false
      // The wait starts once the consumer has certainly been given the letter.
      if (state.hasBacklog && !sent.dueAt) sent.since = now
      if (state.hasBacklog) return false
      sent.dueAt ??= (sent.since ?? now) + state.waitMs
      return now >= sent.dueAt || (state.isEmpty && now >= (sent.since ?? now) + DEPTH_LAG_MS)
    }
    const over = letters.filter(isOver)
    return new Set(isComplete(intake) ? over : [])
  }

  async function readQueue() {
    const attributes = await work.attributes('All')
    const receives = Number(Object(parsed(attributes.RedrivePolicy ?? '')).maxReceiveCount)
    const retriesMs = receives
      ? receives * Number(attributes.VisibilityTimeout) * SECOND * MARGIN.factor + MARGIN.ms
      : DEFAULT_WAIT_MS
    const hasBacklog = Number(attributes.ApproximateNumberOfMessages) > 0
    const hidden =
      Number(attributes.ApproximateNumberOfMessagesNotVisible) + Number(attributes.ApproximateNumberOfMessagesDelayed)
    return {
      hasBacklog,
      isEmpty: !hasBacklog && hidden === 0,
      waitMs: Number(attributes.DelaySeconds) * SECOND + retriesMs,
    }
  }

  return {
    fifo,

    obstacleTo(row: LetterRow, { to }: RunSpec) {
      const reason = whyUnsendable(row.cause, watch, to !== undefined)
      return reason ? ({ outcome: 'unsendable', reason } as const) : undefined
    },

    check: async (messages: StoredMessage[]) => messages.map(({ id }) => ({ id, outcome: 'would-run' }) as const),

    async send(row: LetterRow): Promise<void> {
      if (!unrecorded.has(row.id)) unrecorded.set(row.id, await send(row))
      await recordSend(row, unrecorded.get(row.id))
      unrecorded.delete(row.id)
    },

    // A run that never stops has no reason to wait.
    track: ({ tolerance }: RunSpec) => (tolerance === 1 ? {} : { since: host.now() }),

    async poll(letters: InFlight[]) {
      const waiting = letters.filter(({ since }) => since !== undefined)
      const over = waiting.length > 0 ? await outwaited(waiting) : new Set()
      // The rows are read last, so a letter that came back in time is never taken for a success.
      return (await pollLetters(context, letters)).map((polled) => {
        const isEarly = polled.outcome === 'sent' && polled.sent.since !== undefined && !over.has(polled.sent)
        return isEarly ? { ...polled, outcome: undefined } : polled
      })
    },
  }
}
