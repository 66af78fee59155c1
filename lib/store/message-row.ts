import type { Cause } from '../message/cause.ts'
import type { Message } from '../message/message.ts'
import type { FailureClass } from '../policy/classes.ts'
import type { Decision } from '../policy/decide.ts'
import type { Streak } from '../policy/incident.ts'
import type { LetterGroup } from './letter-group.ts'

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
  history: AttemptRecord[]
  /** Of the latest failure. */
  cause?: Cause
  mark?: Mark
  verdict?: Verdict
  /** Its body is in the archive although it is no letter, so a carrier need only point there. False once deleted. */
  archived?: boolean
  /** Read it with `streakOf`. */
  streak?: Streak
  /** When its handler first deferred it, in this generation. */
  deferredAt?: number
  /** When it finished, if it was waiting in an incident. */
  recoveredAt?: number
  /** When it died or was given up, if it was waiting in an incident. */
  lostToIncidentAt?: number
  /** When it first had to wait behind a letter of its FIFO group. */
  blockedAt?: number
  /** How often it has been sent from the archive to be tried again. */
  releases?: number
  /** What it was given while it was blocked, and by which runs. The last edit is what runs in its turn. */
  fix?: { edits: string[]; force?: boolean; runIds: string[] }
  /** Names a row of `steps.ts` for each key that it has used steps with, the latest last. Only a fix or a deploy gives it a second. */
  steps?: string[]
  stepsOfKey?: StepsOfKey
  /** How many committed events were unsent when a delivery last looked. */
  unsent?: number
  /** The latest generation whose handler committed, and then could not send its events. */
  committedIn?: number
  listing?: Listing
  letter?: Letter
  /** From then on the row holds nothing of what the message said. */
  erased?: { at: number; cleanup?: Cleanup }
}

/** The row of steps for the key that a message first failed with. It has used no step, but a resend of its content may have. */
export interface StepsOfKey {
  id: string
  content: string
}

export interface Redo {
  steps: string[]
  /** The id and start of the run that asked for it. */
  run: string
}

/** What an operator's search found of a message, and when. See `listing.ts`. */
export interface Listing {
  /** Its latest moves from one list to another, oldest first. */
  moves: { at: number; list: string }[]
  /** When its group, or the consumer version that it failed in, last changed. */
  failureChangedAt?: number
}

/** What an erasure has still to remove outside the row. */
export interface Cleanup {
  /** The ids of runs that hold something of it. */
  runs: string[]
  /** Until then, a consumer that had the message may still put it in the archive. */
  notBefore: number
  /** These may name the person, so they are dropped as soon as they have been used. */
  traces?: { words: string[]; groups: string[]; groupId?: string; schedule?: { identity: string; group: string } }
}

export interface AttemptRecord {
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
  /** Its handler deferred it. That is no failure, though it is stored under a class. */
  deferred?: true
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
  /** Of a message that runs alone, once it has been parsed. Whoever finds the crash cannot safely parse it again. */
  labels?: Pick<Cause, 'subject' | 'eventType' | 'traceId'>
}

/** What was decided last. It is recorded before it is acted on, so that a later delivery repeats only the action. */
export type Verdict =
  | RetryVerdict
  | (Exclude<Decision, { action: 'retry' }> & { operator?: OperatorAction })
  | { action: 'finish'; status: 'done' | 'duplicate' | 'stale'; ignored?: true; consumerVersion?: string }

export interface RetryVerdict extends Extract<Decision, { action: 'retry' }> {
  /** A parked message may be released sooner, once `waitMs` have passed since its failure. */
  dueAt: number
  deliveryId: string
  /** It has left the queue, and waits in the archive until the replay function releases it. */
  parked?: true
  /** Of a message of a standard queue, for its release. */
  groupId?: string
  /** It has left its FIFO queue, and waits in the archive until the earlier messages of its group are settled. */
  blocked?: true
  /** When it was blocked, the ledger could not be asked whether it had finished already. */
  unchecked?: true
  /** It is long overdue, and no longer listed. If it comes back, it runs. */
  lost?: true
  /** A carrier has been sent for it since it was parked. */
  release?: Release
}

export interface Release {
  at: number
  /** `due`: its own try, or its last. `ramp`: after a canary's success. */
  kind: 'canary' | 'due' | 'ramp' | 'operator'
  runId?: string
}

/** Who ended a message's retries. It goes into the letter's history. */
export type OperatorAction = Pick<LetterEvent, 'by' | 'principal' | 'reason' | 'runId' | 'force'>

export function retryOf(row: MessageRow | undefined): RetryVerdict | undefined {
  return row?.verdict?.action === 'retry' ? row.verdict : undefined
}

/** Notes how its wait in an incident has ended, for the notice of that incident's end. */
export function withVerdict(row: MessageRow, verdict: Verdict, at: number): MessageRow {
  const endedAt = retryOf(row)?.incident && at
  if (verdict.action === 'finish') return { ...row, verdict, recoveredAt: endedAt }
  return verdict.action === 'dead-letter' ? { ...row, verdict, lostToIncidentAt: endedAt } : { ...row, verdict }
}

/** Set if an operator ended the message's retries. */
export function operatorOf({ verdict }: MessageRow): OperatorAction | undefined {
  return verdict && 'operator' in verdict ? verdict.operator : undefined
}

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
  /** The newer versions that its subject had when that replay was checked. The rewind undoes no other. */
  undoes?: string[]
  /** The row of steps that its key led to when that replay was checked. Force lets it run with no other. */
  stepsId?: string
  /** The finished steps that the replay of this generation runs again. Release 0.2 would not clear it. */
  redo?: Redo & { generation: number }
  /** It was replayed to this consumer, where a row of the same id carries on. This row stays discarded. */
  movedTo?: string
  sending?: Sending
  /** The first event and the latest ones, oldest first. */
  history: LetterEvent[]
  /** What the tallies hold for this letter, and the batch that put it there. */
  counted?: Standing & { batch: number }
}

/** A replay to a watched queue is about to be sent. Until the send is recorded, it may or may not have been. */
export interface Sending {
  generation: number
  at: number
  /** Lets the sender that wrote it recognise it. */
  token?: string
}

/** All that the tallies care about. */
export interface Standing {
  status: LetterStatus
  group: string
  deaths: number
}

export interface LetterEvent {
  /** `reopened`: a replay never arrived, or its send is in doubt. `restored`: a discard was undone. */
  event: 'died' | 'replayed' | 'resolved' | 'discarded' | 'restored' | 'reopened' | 'erased'
  at: number
  /** How many times the letter had been replayed, this event included. */
  generation: number
  /** The caller's own word. */
  by?: string
  /** The caller's IAM principal, if STS confirmed it. */
  principal?: string
  reason?: string
  runId?: string
  /** For `died`. */
  class?: FailureClass
  /** For `died` and `resolved`. */
  consumerVersion?: string
  /** For `replayed`: the kind of fix that came with it, and the name of the edit that was sent. */
  fix?: 'body' | 'patch'
  edit?: string
  rewind?: boolean
  /** For `replayed` and `discarded`. */
  force?: boolean
  /** For `replayed`: the operator let a handler that is not repeatable start again. */
  restart?: boolean
  /** For `replayed` with `redo`: how many steps that named. */
  redo?: number
  /** For `erased`: it was `archiveRetention` that did it. */
  expired?: true
  /** For `resolved`. `sent` is all that is known of a replay to a watched queue. */
  outcome?: 'done' | 'duplicate' | 'stale' | 'sent'
  /** For a watched queue: the SQS id that a replay was sent with, or came back with. */
  messageId?: string
  /** For a replay that was `sent`: a later letter with its content, which may be this message come back under a new id. */
  lookalike?: string
}

export function newRow(consumer: string, id: string, digest: string): MessageRow {
  return { consumer, id, digest, generation: 0, failures: {}, history: [] }
}

/** `otherwise: 'ignore'` does not cover a message that has failed or used steps, or whose body an operator has fixed. */
export function mayBeIgnored(row: MessageRow | undefined): boolean {
  return !row?.history.length && !row?.steps && !row?.fix?.edits.length
}

export function attemptsOf(row: MessageRow | undefined): number {
  return Object.values(row?.failures ?? {}).reduce((sum, count) => sum + count, 0)
}

export function firstFailureOf({ history }: MessageRow): number | undefined {
  return history[0]?.at
}

/** The streak that a failure of this class goes on with, or begins. Releases up to 0.2 stored none. */
export function streakOf(row: MessageRow, failureClass: FailureClass, now: number): Streak {
  const since = retryOf(row)?.deferred ? now : (row.streak?.since ?? firstFailureOf(row) ?? now)
  return { since, classSince: row.cause?.class === failureClass ? (row.streak?.classSince ?? since) : now }
}

/**
 * Whether a failure of this class is part of the incident that the message waits in. An outage's error changes as it goes
 * on, so one of another class is too, unless the message was released because the outage seemed to be over.
 */
export function goesOnWaiting(row: MessageRow, failureClass: FailureClass): boolean {
  const { incident, release } = retryOf(row) ?? {}
  const seemedOver = release?.kind === 'ramp' || release?.kind === 'operator'
  return incident !== undefined && (incident.class === failureClass || !seemedOver)
}
