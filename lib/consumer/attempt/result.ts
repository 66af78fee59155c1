import type { Labels } from '../../message/labels.ts'
import type { Message } from '../../message/message.ts'
import type { Arrival } from '../arrival.ts'
import type { ConsumerConfig } from '../config.ts'
import type { Invocation } from '../invocation.ts'
import type { ClassifiedError } from '../outcome.ts'
import type { Parsed } from '../parse/parse.ts'

/** What came of an attempt. None of it is in the message's row yet. */
export type Result = (Finished | Failed | Postponed) & { labels?: Labels }

interface Finished {
  status: 'done' | 'duplicate' | 'stale' | 'ignored' | 'discarded'
  reason?: string
}

export interface Failed {
  status: 'failed'
  failure: ClassifiedError
  /** Frees the key. Call it after recording the verdict, so that a duplicate that gets the key also finds the wait. */
  release?(): Promise<void>
}

/** The handler did not start, or could not go on through no fault of the message. */
export interface Postponed {
  status: 'postponed'
  why: 'busy' | 'late' | 'skipped' | 'spoiled' | 'outage'
  outage?: unknown
}

export const LATE: Postponed = { status: 'postponed', why: 'late' }

/** Reprieve's own failures are never classified, and spend no attempt. */
export function outageOf(outage: unknown): Postponed {
  return { status: 'postponed', why: 'outage', outage }
}

export type ParsedEvent = Extract<Parsed, { status: 'parsed' }>

/** What an attempt has its delivery put in the message's row. */
export interface Notes {
  /** Called between the parse step and the handler. */
  label(labels: Labels): Promise<void>
  /** Says where the message's steps are, before the first one runs: a crash must not leave steps that nobody can find. */
  linkSteps(id: string): Promise<void>
}

/** What the stages of one attempt share. */
export interface AttemptContext {
  invocation: Invocation
  /** With the rules of its route, once that is known. */
  config: ConsumerConfig
  arrival: Arrival
  message: Message
  /** Lets the next message start. */
  freeSlot(): void
  notes: Notes
}
