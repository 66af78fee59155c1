import type { CheckedMessage, CheckRequest } from '../../message/dry-run.ts'
import { isFifo, type WatchRegistration } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'
import type { Obstacle } from '../api/runs.ts'
import { collect, isComplete } from '../collect/collect.ts'
import type { OperatorContext } from '../context.ts'
import { whyUnsendable } from '../watched/queues.ts'
import { onceSender } from '../watched/send.ts'
import { isWaitOver, readQueueState, startWait } from '../watched/wait.ts'
import { actionOf } from './actions.ts'
import type { RunSpec } from './spec.ts'
import type { InFlight } from './state.ts'
import { type Polled, pollLetters, toConsumer } from './to-consumer.ts'

/** How a letter is sent, and how its outcome is learnt: to one of our consumers, or to a watched queue. */
export interface Destination {
  fifo: boolean
  /** Why this letter must not be sent, as far as its row shows. */
  obstacleTo(row: LetterRow, spec: RunSpec): { outcome: Exclude<Obstacle, 'unconfirmed'>; reason: string } | undefined
  /** Predicts each message's outcome. It may answer for only the first few, but always for at least one. */
  check(messages: CheckRequest['messages']): Promise<CheckedMessage[]>
  /** Sends a letter that the run has taken. Calls made together share requests. */
  send(row: LetterRow): Promise<void>
  /** The fields that the run must store for a letter it has just sent. `poll` reads them. */
  track(spec: RunSpec): Partial<InFlight>
  /** Looks up the outcome of each letter that was sent. */
  poll(letters: InFlight[]): Promise<Polled[]>
}

const opened = new WeakMap<OperatorContext, Map<string, Destination>>()

/** Undefined if that consumer is no longer deployed. */
export function destinationNamed(context: OperatorContext, name: string): Destination | undefined {
  const known = opened.get(context) ?? new Map<string, Destination>()
  const consumer = !known.has(name) && context.consumers.find((each) => each.name === name)
  if (consumer) known.set(name, consumer.watched ? toWatched(context, consumer) : toConsumer(context, consumer))
  opened.set(context, known)
  return known.get(name)
}

export function requireDestination(context: OperatorContext, name: string): Destination {
  const destination = destinationNamed(context, name)
  if (!destination) throw new Error(`The consumer "${name}" has been removed from the deployment.`)
  return destination
}

/** Whether the run sends this consumer's letters to a FIFO queue. */
export function sendsInOrder(context: OperatorContext, spec: RunSpec, consumer: string): boolean {
  return actionOf(spec).sends === true && requireDestination(context, spec.to ?? consumer).fifo
}

/** Its consumer knows nothing of Reprieve, so it is sent the real message. */
function toWatched(context: OperatorContext, watch: WatchRegistration): Destination {
  const { host } = context

  /** The letters that would be back in the DLQ by now if they had failed. It collects those that are. */
  async function pastTheirWait(letters: InFlight[]): Promise<Set<InFlight>> {
    const state = await readQueueState(context.queue(watch.queueUrl ?? '')).catch(() => undefined)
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

  return {
    fifo: isFifo(watch.queueArn ?? ''),

    obstacleTo(row, { to }) {
      const reason = whyUnsendable(row.cause, watch, to !== undefined)
      return reason ? ({ outcome: 'unsendable', reason } as const) : undefined
    },

    check: async (messages) => messages.map(({ id }) => ({ id, outcome: 'would-run' }) as const),

    send: onceSender(context, watch),

    // With a tolerance of 1, no failure can stop the run, so it does not wait for outcomes.
    track: ({ tolerance }) => (tolerance === 1 ? {} : { since: host.now() }),

    async poll(letters) {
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
