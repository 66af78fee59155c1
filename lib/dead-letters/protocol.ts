/**
 * What the replay function is asked, and what it answers. This file imports only types, so a browser can use it.
 * A refused request is a thrown error with a name from `REFUSALS`; Lambda reports it as `{ errorType, errorMessage }`.
 */

import type { Cause } from '../message/cause.ts'
import type { Rehearsal } from '../message/rehearsal.ts'
import type { StoredAttribute } from '../message/stored.ts'
import type { FailureClass } from '../policy/classes.ts'
import type { Registration } from '../settings.ts'
import type { Letter, LetterEvent, LetterStatus } from '../store/letter.ts'
import type { Attempt } from '../store/message-row.ts'

export type { FailureClass, LetterStatus, Registration, StoredAttribute }

/** ISO 8601, in UTC. Every time in an answer is one. */
export type Time = string

export interface Actions {
  /** Also what `{}` means. */
  status: { request: object; answer: StatusAnswer }
  groups: { request: GroupsRequest; answer: GroupsAnswer }
  deaths: { request: DeathsRequest; answer: DeathsAnswer }
  list: { request: ListRequest; answer: ListAnswer }
  count: { request: { where?: Where; asOf?: Time }; answer: CountAnswer }
  show: { request: { id: string }; answer: ShowAnswer }
  export: { request: ListRequest; answer: ExportAnswer }
  /** With `dryRun: true` the answer is a `RehearsalAnswer`. */
  replay: { request: ReplayRequest; answer: Run }
  discard: { request: ChangeRequest & { reason: string }; answer: Run }
  /** Undoes a discard: the letters are open again. */
  restore: { request: ChangeRequest; answer: Run }
  /** A run as it stands: its progress, and later its receipt. */
  progress: { request: { runId: string }; answer: Run }
  /** As `progress`, but first works on the run if nothing else is. Polling with this spares the wait for Scheduler. */
  resume: { request: ResumeRequest; answer: Run }
  /** Sends no more. What was sent still runs. The state may stay `running` for a moment. */
  cancel: { request: { runId: string } & Signature; answer: Run }
  /** The running ones, then the rest, each newest first. */
  runs: { request: Paging; answer: { runs: Run[] } & Page }
  consumers: { request: object; answer: ConsumersAnswer }
  /** The hourly round: collect, count, reopen lost replays, wake forgotten runs, publish metrics. */
  sweep: { request: object; answer: SweepAnswer }
}

export type Action = keyof Actions
export type RequestOf<Name extends Action> = { action: Name } & Actions[Name]['request']
export type Request = { [Name in Action]: RequestOf<Name> }[Action]

/** The answer to a request of this type. */
export type AnswerTo<Asked> = Asked extends { action: 'replay'; dryRun: true }
  ? RehearsalAnswer
  : Asked extends { action: infer Name extends Action }
    ? Actions[Name]['answer']
    : StatusAnswer

/** How a caller reaches the replay function. */
export type Operate = <const Asked extends Request | Record<string, never>>(request: Asked) => Promise<AnswerTo<Asked>>

const READING: unknown[] = [
  'status',
  'groups',
  'deaths',
  'list',
  'count',
  'show',
  'export',
  'progress',
  'runs',
  'consumers',
] satisfies Action[]

/** True if the request changes no letter and no run. It may still collect, which moves letters into the archive. */
export function changesNothing(request: unknown): boolean {
  if (typeof request !== 'object' || request === null) return false
  const { action = 'status', dryRun }: { action?: unknown; dryRun?: unknown } = request
  return READING.includes(action) || (action === 'replay' && dryRun === true)
}

/** Nothing was replayed or discarded. Any other error is a fault of the function or of AWS. */
export const REFUSALS = ['BadRequest', 'NoSuchLetter', 'NoSuchRun', 'LetterChanged'] as const
export type RefusalName = (typeof REFUSALS)[number]

export const LIMITS = {
  ids: 10_000,
  page: 1000,
  runs: 50,
  reasonLength: 500,
  byLength: 100,
  patchOperations: 100,
  patchBytes: 262_144,
  waitSeconds: 20,
  hours: 90 * 24,
} as const

// Choosing letters

/** A letter must match every field given. */
export interface Where {
  consumer?: string
  class?: FailureClass
  /** A `Group`'s id. */
  group?: string
  /** Exactly this business id. */
  subject?: string
  /** Exactly this consumer version, at the latest failure. */
  version?: string
  /** @default 'open', or 'discarded' for `restore` */
  status?: LetterStatus | 'any'
  /** First died at or after this: a date, a time with its zone, or a duration ago such as `'2h'`. */
  since?: string
  /** First died before this. */
  until?: string
  /** As `since` and `until`, but any of its deaths counts, as in the answer to `deaths`. */
  diedSince?: string
  diedUntil?: string
  /** Ids to leave out. */
  except?: string[]
  /** Words and "phrases", in any case. Each must be in the error, a failing path, the subject or the event type. Or part of an id. */
  text?: string
  /** The letters that this run selected. In a list or a count, `status` then defaults to `any`. */
  run?: string
  /** With `run`: only those that it took, or did not, or that it sent with this outcome. */
  outcome?: RunOutcome
}

/** Exactly one of the three. An empty `ids` or `where` is refused. */
export interface Selection {
  ids?: string[]
  where?: Where
  all?: true
}

export interface Paging {
  /** @default 50, or 1000 for a rehearsal */
  limit?: number
  /** The `next` of the page before. Send the rest of the request unchanged. */
  next?: string
}

export interface Page {
  /** Absent on the last page. A page may be short, or even empty, and still have one. */
  next?: string
}

/** What was done about the DLQs before answering. */
export interface Intake {
  collected: number
  /** About how many are still in the DLQs, and so missing from this answer. Asking again collects more. */
  left: number
  /** Why some could not be collected. They are still in their DLQ. */
  problems: string[]
}

// Looking

export type Counts = Record<LetterStatus, number>

export interface StatusAnswer {
  /** A sentence or two. It starts with what could not be read. */
  summary: string
  /** No letter is open or replaying, and nothing kept the function from knowing that. */
  allClear: boolean
  /** One sentence for each queue that could not be read or collected. */
  unreadable: string[]
  consumers: ConsumerStatus[]
  /** Those with open or replaying letters, largest first. */
  groups: Group[]
  /** Present if there are more: the `next` for a `groups` request. */
  moreGroups?: string
  /** Those still running. */
  runs: Run[]
  howToGoOn: NextStep[]
  intake: Intake
  /** Many letters changed just now, and the counts do not show them all yet. Asking again counts more. */
  countsBehind: boolean
  now: Time
}

/** A request to paste. */
export interface NextStep {
  to: string
  send: Request
}

export interface ConsumerStatus {
  name: string
  /** No longer deployed. It is shown for as long as it has unsettled letters. */
  removed?: true
  fifo: boolean
  /** The work queue, by SQS's estimate. `inFlight` includes held messages; scheduled ones are in neither. */
  queue?: { waiting: number; inFlight: number }
  letters: Counts
  /** The first death of the oldest open or replaying letter. */
  oldest?: Time
}

/** The letters of one consumer that last died of the same thing. */
export interface Group {
  id: string
  consumer: string
  class: FailureClass
  /** The error, without the ids in it. For `invalid`, the first failing path, such as `items.*.sku`. */
  error: string
  /** Open and replaying. */
  count: number
  letters: Counts
  /** `firstSeen` and `versions` are those of the outbreak that brought most of its letters. */
  firstSeen: Time
  lastSeen: Time
  /** The first death, if there was one before that outbreak. */
  earliest?: Time
  /** The consumer versions that it was seen in, oldest first: the first and the latest nine. */
  versions: { version: string; firstSeen: Time; lastSeen: Time }[]
}

export interface GroupsRequest extends Paging {
  where?: Pick<Where, 'consumer' | 'class'>
  /** Lists the groups that have no open or replaying letter left, instead. */
  settled?: boolean
  /** Settled groups always come latest first. @default 'largest' */
  order?: 'largest' | 'latest'
}

export interface GroupsAnswer extends Page {
  groups: Group[]
  intake: Intake
  countsBehind: boolean
}

export interface DeathsRequest {
  /** How far back. @default 24 */
  hours?: number
  consumer?: string
}

export interface DeathsAnswer {
  stepSeconds: number
  /** Oldest first, with no gaps, at most about 100. A letter that died twice counts twice. */
  buckets: { at: Time; deaths: Partial<Record<FailureClass, number>> }[]
  intake: Intake
  countsBehind: boolean
}

export interface ListRequest extends Paging {
  where?: Where
  /** Leaves out letters that were opened later. Relative times count from it. */
  asOf?: Time
  /** By first death. @default 'newest' */
  order?: 'newest' | 'oldest'
}

export interface LetterSummary {
  id: string
  consumer: string
  status: LetterStatus
  class: FailureClass
  /** Its `Group`'s id. */
  group: string
  /** Name, code and the start of the message. */
  error: string
  paths?: string[]
  subject?: string
  eventType?: string
  consumerVersion?: string
  attempts: number
  replays: number
  edited: boolean
  firstDiedAt: Time
  diedAt: Time
}

export interface ListAnswer extends Page {
  letters: LetterSummary[]
  asOf: Time
  intake: Intake
}

export interface CountAnswer {
  count: number
  byStatus: Counts
  /** How many more match, but were opened after `asOf`. */
  newer: number
  /** False if time ran out, or letters are still in a DLQ: there are at least `count`. */
  exact: boolean
  /** Pass it to `replay` or `discard` to leave out what has died since. */
  asOf: Time
  intake: Intake
}

type Timed<Stored> = Omit<Stored, 'at'> & { at: Time }

export type HistoryEntry = Timed<LetterEvent>
export type AttemptEntry = Timed<Omit<Attempt, 'token'>>

export interface LetterDetail extends Omit<LetterSummary, 'attempts'>, Pick<Letter, 'groupId'> {
  /** As first sent. It never changes. */
  body: string
  /** The archive's retention has removed the message, so `body` and `attributes` are empty. */
  expired?: true
  /** Present once a fix has been replayed. The next replay sends this, and the next patch starts from it. */
  editedBody?: string
  /** In the SDK's shape, with a binary value as base64. */
  attributes: Record<string, StoredAttribute>
  /**
   * A JSON Pointer to the payload within the body: `''`, `/Message`, `/detail`, `/data` or `/data_base64`.
   * If a string is there, the payload is the JSON that it holds.
   * `cause.paths` and a patch's paths start there.
   */
  payloadAt: string
  /** Of the latest failure, with `error.stack` and, for `invalid`, `error.issues`. */
  cause: Timed<Cause>
  /** Deaths, replays, fixes and discards, oldest first: the first and the latest 99. */
  history: HistoryEntry[]
  /** Failed attempts, oldest first: the first and the latest ones. */
  attempts: AttemptEntry[]
  sentAt: Time
  traceHeader?: string
  /** Why a replay as it is would need `force`, if it would. */
  needsForce?: string
}

export type ShowAnswer = LetterDetail

/** A page ends early rather than pass Lambda's 6 MB. */
export interface ExportAnswer extends Page {
  letters: LetterDetail[]
  asOf: Time
  intake: Intake
}

export interface ConsumersAnswer {
  deployment: string
  table: string
  archive: string
  consumers: Registration[]
}

export interface SweepAnswer {
  intake: Intake
  reopened: number
  countsBehind: boolean
}

// Changing

/** Kept in the history of each letter. */
export interface Signature {
  /** The caller's own word: nothing checks it. */
  by?: string
  reason?: string
}

export interface ChangeRequest extends Selection, Signature {
  /** `where` and `all` leave out letters that were opened after this. @default when the call began */
  asOf?: Time
  /** Up to 64 letters, digits, `-` and `_`. Repeating a request with the same one continues that run. @default random */
  runId?: string
  /** How long to work before answering. The run then goes on by itself. @default 20 */
  waitSeconds?: number
}

/** RFC 6902. */
export type PatchOperation =
  | { op: 'add' | 'replace' | 'test'; path: string; value: unknown }
  | { op: 'remove'; path: string }
  | { op: 'move' | 'copy'; from: string; path: string }

/** `limit` and `next` page a rehearsal, and are refused without `dryRun`. */
export interface ReplayRequest extends ChangeRequest, Paging {
  /** A whole new body, envelope included, for exactly one id. */
  body?: string
  /** The operations, or their JSON text. Pass a file's text as it is: that keeps 64-bit values exact. */
  patch?: PatchOperation[] | string
  /** Where the patch's paths start: at the payload inside the envelope, or at the whole body. @default 'payload' */
  relativeTo?: 'payload' | 'body'
  /** For exactly one id: its `replays` when it was shown. If it has been replayed since, the request is refused. */
  ifReplays?: number
  /** Moves the letters to this consumer, and sends them there. */
  to?: string
  /** In place of a selection: the letters that this run did not send, with its fix and its options. */
  restOf?: string
  dryRun?: boolean
  /** Also sends letters that are older than the ledger's memory, or that conflict with a finished key. */
  force?: boolean
  /** For exactly one id, open or discarded: sets its subject's version back to this letter's, so that it runs. */
  rewind?: boolean
  /** At most this many letters a second. */
  rate?: number
  /** The share of a consumer's recent outcomes that may be failures before the run stops. 1 never stops. @default 0.25 */
  tolerance?: number
}

export interface ResumeRequest {
  runId: string
  /** @default 20 */
  waitSeconds?: number
  /** Set by the run's own schedule: nobody waits for the answer, so it works for as long as Lambda allows. */
  unattended?: boolean
}

/**
 * Why a letter is left as it is.
 * - `wrong-status`: it is already resolved, say, or another run took it first.
 * - `unchecked`: the schema threw on it, hung, or ended the process.
 * - `unsendable`: there is no message to send, or nowhere to send it.
 * - `unconfirmed`: the run ended before SQS confirmed the send, so the letter is open again.
 */
export type Obstacle =
  'invalid' | 'needs-force' | 'patch-failed' | 'wrong-status' | 'unchecked' | 'unsendable' | 'unconfirmed'

export type RunOutcome = 'taken' | 'notTaken' | keyof Receipt

export interface Finding<Outcome> extends Pick<Rehearsal, 'reason' | 'issues'> {
  id: string
  consumer: string
  outcome: Outcome
}

/** `done` and `stale` would be sent, and resolved without the handler running. */
export type RehearsalOutcome = 'would-run' | 'done' | 'stale' | Exclude<Obstacle, 'unconfirmed'>

export interface RehearsalAnswer extends Page {
  dryRun: true
  summary: string
  /** Of this page. */
  counts: Record<RehearsalOutcome, number>
  /** In the order in which they would be sent. */
  letters: Finding<RehearsalOutcome>[]
  /** Whole bodies, for the first few letters that the fix changes. */
  previews: { id: string; before: string; after: string }[]
  /** Pass it to the real replay to leave out what has died since. */
  asOf: Time
  intake: Intake
}

/** One replay, discard or restore, however many invocations it takes. */
export interface Run extends Signature {
  runId: string
  action: 'replay' | 'discard' | 'restore'
  /** `finished`: every letter has been sent or left. Outcomes may still be to come: see `receipt.waiting`. */
  state: 'running' | 'finished' | 'stopped' | 'cancelled'
  /** One or two sentences, with the receipt. */
  summary: string
  /** Why it stopped itself, or who cancelled it. */
  stoppedBecause?: string
  /** The fault that is holding it up. It tries again by itself. */
  trouble?: string
  /** What was selected, in words. */
  selection: string
  /** How many were selected, once that is known. */
  total?: number
  /** Sent, discarded or restored so far. Progress is `(taken + left) / total`. */
  taken: number
  /** Selected but left as they were. */
  left: number
  leftBecause: Partial<Record<Obstacle, number>>
  /** The first 20 of those. */
  leftLetters: Finding<Obstacle>[]
  /** How many of the discarded letters were in the handler at that moment, and so may still take effect. */
  mayStillRun?: number
  /** For a replay these add up to `taken`. Otherwise they are 0. */
  receipt: Receipt
  /** The first 20 that failed again, whether dead or still being retried. */
  failures: { id: string; consumer: string; class: FailureClass; error: string }[]
  startedAt: Time
  endedAt?: Time
  howToGoOn: NextStep[]
}

export interface Receipt {
  /** The handler ran and succeeded. */
  resolved: number
  /** Resolved as a duplicate or stale, or discarded on the way. */
  skipped: number
  /** Failed, and open again. */
  deadAgain: number
  /** Never arrived, and open again. Absent if none. */
  lost?: number
  /** Sent, with no final outcome yet. */
  waiting: number
}
