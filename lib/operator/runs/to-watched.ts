/**
 * Replays to a watched queue. Its consumer knows nothing of Reprieve, so it is sent the real message and reports no
 * outcome. A replay counts as a success if the message is not back in the DLQ after the queue's retries.
 */
import { queue } from '../../aws/sqs.ts'
import { parsed } from '../../message/json.ts'
import type { StoredMessage } from '../../message/message.ts'
import { isFifo, MINUTE, SECOND, type WatchRegistration } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'
import { collect, isComplete } from '../collect/collect.ts'
import type { OperatorContext } from '../context.ts'
import { whyUnsendable } from '../watched/queues.ts'
import { onceSender } from '../watched/send.ts'
import type { RunSpec } from './spec.ts'
import type { InFlight } from './state.ts'
import { pollLetters } from './to-consumer.ts'

/** SQS's counts of a queue's messages can be this far behind. */
const DEPTH_LAG_MS = MINUTE
/** With no redrive policy, the consumer moves a message itself, after retries that we cannot see. */
const DEFAULT_WAIT_MS = 5 * MINUTE
/** A consumer may hold a message for longer than the queue's visibility timeout, or be slow to ask for it. */
const MARGIN = { factor: 1.5, ms: 5 * SECOND }

interface QueueState {
  /** Messages are waiting for the consumer to receive them. */
  hasBacklog: boolean
  /** No message is waiting, in flight or delayed. */
  isEmpty: boolean
  /** How long a message that keeps failing takes to reach the DLQ. */
  waitMs: number
}

export function toWatched(context: OperatorContext, watch: WatchRegistration) {
  const { host } = context
  const work = queue(context.call, watch.queueUrl ?? '')

  /** The letters that would be back in the DLQ by now if they had failed. It collects those that are. */
  async function pastTheirWait(letters: InFlight[]): Promise<Set<InFlight>> {
    const state = await readQueue().catch(() => undefined)
    const now = host.now()
    const { intake } = await collect(context, {
      deadline: context.budget.slice(),
      thorough: true,
      consumers: [watch],
      asOf: now,
    })
    if (!state) return new Set()
    for (const sent of letters) startWait(sent, state, now)
    // A message that is still in the DLQ could be one of these letters.
    return new Set(isComplete(intake) ? letters.filter((sent) => isWaitOver(sent, state, now)) : [])
  }

  async function readQueue(): Promise<QueueState> {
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
    fifo: isFifo(watch.queueArn ?? ''),

    obstacleTo(row: LetterRow, { to }: RunSpec) {
      const reason = whyUnsendable(row.cause, watch, to !== undefined)
      return reason ? ({ outcome: 'unsendable', reason } as const) : undefined
    },

    check: async (messages: StoredMessage[]) => messages.map(({ id }) => ({ id, outcome: 'would-run' }) as const),

    send: onceSender(context, watch),

    // With a tolerance of 1, no failure can stop the run, so it does not wait for outcomes.
    track: ({ tolerance }: RunSpec) => (tolerance === 1 ? {} : { since: host.now() }),

    async poll(letters: InFlight[]) {
      const waiting = letters.filter(({ since }) => since !== undefined)
      const over = waiting.length > 0 ? await pastTheirWait(waiting) : new Set()
      // The rows are read last, so a letter that came back in time is never taken for a success.
      return (await pollLetters(context, letters)).map((polled) => {
        const isEarly = polled.outcome === 'sent' && polled.sent.since !== undefined && !over.has(polled.sent)
        return isEarly ? { ...polled, outcome: undefined } : polled
      })
    },
  }
}

/** The wait starts when the queue has no backlog, because only then has the consumer certainly received the letter. */
function startWait(sent: InFlight, { hasBacklog, waitMs }: QueueState, now: number): void {
  if (sent.dueAt) return
  if (hasBacklog) sent.since = now
  else sent.dueAt = (sent.since ?? now) + waitMs
}

function isWaitOver({ since, dueAt }: InFlight, { hasBacklog, isEmpty }: QueueState, now: number): boolean {
  if (hasBacklog || dueAt === undefined) return false
  return now >= dueAt || (isEmpty && now >= (since ?? now) + DEPTH_LAG_MS)
}
