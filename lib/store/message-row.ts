import type { Cause } from '../message/cause.ts'
import type { Message } from '../message/message.ts'
import type { FailureClass } from '../policy/classes.ts'
import type { Decision } from '../policy/decide.ts'
import type { Letter } from './letter.ts'

/** All that is known of a message that did not simply succeed on its first delivery. */
export interface MessageRow {
  consumer: string
  /** The message's first SQS id. */
  id: string
  /** Changes with every write. Absent until the first. */
  revision?: string
  /** Of the content as first sent. A carrier or a cause that claims this id must match it. */
  digest: string
  /** Where it stood in its queue, which its copy in the DLQ no longer says. */
  origin?: Pick<Message, 'sentAt' | 'sequence'>
  /** Raised by each replay, which also clears `failures`, `mark` and `verdict`. */
  generation: number
  failures: Partial<Record<FailureClass, number>>
  /** The first failed attempt and the latest ones, oldest first, across generations. */
  history: Attempt[]
  /** Of the latest failure. */
  cause?: Cause
  mark?: Mark
  verdict?: Verdict
  letter?: Letter
}

export interface Attempt {
  /** Lets a write whose answer was lost be recognised. */
  token: string
  at: number
  generation: number
  attempt: number
  class: FailureClass
  /** The error's name and the start of its message. */
  error: string
  action: Decision['action']
  waitMs?: number
  consumerVersion?: string
}

/** A redelivery has started on this message. If the mark is still there later, the process died. */
export interface Mark {
  token: string
  deliveryId: string
  receiveCount: number
  /** Nothing else was running, so a death is this message's doing. */
  alone: boolean
  /** By this time the invocation has certainly ended. */
  until: number
}

/** What was decided last. It is recorded before it is acted on, so that a later delivery repeats only the action. */
export type Verdict =
  | (Extract<Decision, { action: 'retry' }> & { dueAt: number; deliveryId: string })
  | Exclude<Decision, { action: 'retry' }>
  | { action: 'finish'; status: 'done' | 'duplicate' | 'stale' }

export function newRow(consumer: string, id: string, digest: string): MessageRow {
  return { consumer, id, digest, generation: 0, failures: {}, history: [] }
}

export function attemptsOf(row: MessageRow | undefined): number {
  return Object.values(row?.failures ?? {}).reduce((sum, count) => sum + count, 0)
}
