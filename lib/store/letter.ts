import type { Cause } from '../message/cause.ts'
import { excerpt } from '../message/text.ts'
import type { FailureClass } from '../policy/classes.ts'
import { groupOf, type LetterGroup } from './letter-group.ts'
import type { MessageRow } from './message-row.ts'

export const LETTER_STATUSES = ['open', 'replaying', 'resolved', 'discarded'] as const
export type LetterStatus = (typeof LETTER_STATUSES)[number]

/** The part of a message's row that exists once the message is in the archive. */
export interface Letter {
  status: LetterStatus
  /** Of its latest death. */
  group: LetterGroup
  deaths: number
  firstDiedAt: number
  diedAt: number
  /** When it last became open. */
  openedAt: number
  sentAt: number
  groupId?: string
  sequence?: string
  /** The size of what a replay sends. */
  bytes: number
  /** Names the edit that replays send, by the digest of its content. Without one they send the original. */
  edit?: string
  /** The latest replay may run even if its key was finished by other content. */
  force?: boolean
  /** The latest replay first sets its subject's version to this letter's. */
  rewind?: boolean
  /** It was replayed to this consumer, where a row of the same id carries on. This row stays discarded. */
  movedTo?: string
  /** The first event and the latest ones, oldest first. */
  history: LetterEvent[]
  /** What the tallies hold for this letter, and the batch that put it there. */
  counted?: Standing & { batch: number }
}

/** All that the tallies care about. */
export interface Standing {
  status: LetterStatus
  group: string
  deaths: number
}

export interface LetterEvent {
  /** `reopened`: a replay never arrived. `restored`: a discard was undone. */
  event: 'died' | 'replayed' | 'resolved' | 'discarded' | 'restored' | 'reopened'
  at: number
  /** How many times the letter had been replayed, this event included. */
  generation: number
  /** The caller's own word. */
  by?: string
  reason?: string
  runId?: string
  /** For `died`. */
  class?: FailureClass
  consumerVersion?: string
  /** For `replayed`: the kind of fix that came with it, and the name of the edit that was sent. */
  fix?: 'body' | 'patch'
  edit?: string
  force?: boolean
  rewind?: boolean
  /** For `resolved`. */
  outcome?: 'done' | 'duplicate' | 'stale'
}

export type LetterRow = MessageRow & { letter: Letter; cause: Cause }

const LONGEST_HISTORY = 100

const STATUS_AFTER: Record<LetterEvent['event'], LetterStatus> = {
  died: 'open',
  replayed: 'replaying',
  resolved: 'resolved',
  discarded: 'discarded',
  restored: 'open',
  reopened: 'open',
}

export function isLetter(row: MessageRow | undefined): row is LetterRow {
  return row?.letter !== undefined && row.cause !== undefined
}

export function standingOf({ status, group, deaths }: Letter): Standing {
  return { status, group: group.id, deaths }
}

export function isCounted({ status, group, deaths, counted }: Letter): boolean {
  return counted?.status === status && counted.group === group.id && counted.deaths === deaths
}

/** Every change of status goes through here, so that none is missing from the history. */
export function withEvent(
  row: LetterRow,
  event: Omit<LetterEvent, 'generation'>,
  changes?: Partial<Letter>,
): LetterRow {
  const status = STATUS_AFTER[event.event]
  const history = [...row.letter.history, { ...event, generation: row.generation }]
  if (history.length > LONGEST_HISTORY) history.splice(1, 1)
  const openedAt = status === 'open' ? event.at : row.letter.openedAt
  return { ...row, letter: { ...row.letter, status, openedAt, history, ...changes } }
}

/** Starts a new generation, in which the message has no attempts and no verdict. */
export function withReplay(
  row: LetterRow,
  event: Omit<LetterEvent, 'event' | 'generation'>,
  changes?: Partial<Letter>,
) {
  const { edit = row.letter.edit, force, rewind } = event
  const next = { ...row, generation: row.generation + 1, failures: {}, mark: undefined, verdict: undefined }
  return withEvent(next, { event: 'replayed', ...event, edit }, { edit, force, rewind, ...changes })
}

export function withDeath(row: LetterRow, at: number): LetterRow {
  const { cause, letter } = row
  const group = groupOf(row.consumer, cause)
  const consumerVersion = cause.consumerVersion && excerpt(cause.consumerVersion, 100)
  // An operator who discards a letter while its replay runs does not want it back.
  const status = letter.status === 'discarded' ? 'discarded' : 'open'
  const event = { event: 'died', at, class: cause.class, reason: group.error, consumerVersion } as const
  return withEvent(row, event, { status, group, deaths: letter.deaths + 1, diedAt: at })
}

/** Brings the letter, if there is one, in line with a verdict that has just been reached. */
export function followVerdict(row: MessageRow, at: number): MessageRow {
  if (!isLetter(row) || row.letter.status === 'resolved') return row
  const { letter, verdict, generation } = row
  const hasHad = (name: LetterEvent['event']) =>
    letter.history.some((past) => past.event === name && past.generation === generation)
  switch (verdict?.action) {
    case 'finish':
      return withEvent(row, { event: 'resolved', at, outcome: verdict.status })
    case 'dead-letter':
      return hasHad('died') ? row : withDeath(row, at)
    case 'discard': {
      const reason = verdict.keep ? 'Its version is stale' : "The consumer's policy"
      return hasHad('discarded') ? row : withEvent(row, { event: 'discarded', at, reason })
    }
    default:
      return row
  }
}
