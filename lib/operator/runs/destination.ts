import type { CheckedMessage, CheckRequest } from '../../message/dry-run.ts'
import type { LetterRow } from '../../store/letter.ts'
import type { Obstacle } from '../api/runs.ts'
import type { OperatorContext } from '../context.ts'
import { actionOf } from './actions.ts'
import type { RunSpec } from './spec.ts'
import type { InFlight } from './state.ts'
import { type Polled, toConsumer } from './to-consumer.ts'
import { toWatched } from './to-watched.ts'

/** How a letter is sent, and how its outcome is learnt: to one of our consumers, or to a watched queue. */
export interface Destination {
  fifo: boolean
  /** Why this letter must not be sent, as far as its row shows. */
  obstacleTo(row: LetterRow, spec: RunSpec): { outcome: Exclude<Obstacle, 'unconfirmed'>; reason: string } | undefined
  /** Predicts each message's outcome. It may answer for only the first few, but always for at least one. */
  check(messages: CheckRequest['messages']): Promise<CheckedMessage[]>
  /** Sends a letter that the run has claimed. Calls made together share requests. */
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
