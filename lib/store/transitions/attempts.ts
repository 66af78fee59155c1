/** What a delivery writes to its message's row. */

import type { Aws } from '../../aws/connect.ts'
import { type Cause, REASON_NAMES } from '../../message/cause.ts'
import type { Labels } from '../../message/labels.ts'
import type { Message } from '../../message/message.ts'
import { excerpt } from '../../message/text.ts'
import type { Decision } from '../../policy/decide.ts'
import { isFifo } from '../../settings.ts'
import { followVerdict, withLetter } from '../letter.ts'
import {
  type AttemptRecord,
  attemptsOf,
  type Mark,
  type MessageRow,
  retryOf,
  type StepsOfKey,
  streakOf,
  type Verdict,
  withVerdict,
} from '../message-row.ts'
import { changeRow } from '../message-rows.ts'
import { isClosed, needsLetter } from '../where.ts'

/** The delivery that writes. `mark` is the token of a start mark that it has set, or tried to, and not yet cleared. */
export interface Writer {
  generation: number
  mark?: string
}

/** Where a cause arises, and what has been read of the message there. */
export type Source = Pick<Cause, 'queue' | 'consumerVersion' | 'envelope'> & { labels?: Labels }

/** What is to be recorded of a failure. */
export interface Decided {
  decision: Decision
  /** It spends an attempt. */
  counted: boolean
  /** Its body is in the archive, and it leaves the queue until this time at the latest. */
  parkedUntil?: number
}

/** A function, because the count of failures is known only inside the row's compare-and-set. */
export type Decider = (row: MessageRow, now: number) => Decided

export interface NewFailure {
  /** Goes into the row's history. */
  token: string
  deliveryId: string
  source: Source
  cause: Pick<Cause, 'class' | 'reason' | 'error' | 'fallbackError' | 'paths' | 'waitsFor' | 'payloadAt'>
  decide: Decider
  /** Absent if the archive is out of reach. */
  message?: Message
  /** For a crash, which counts only while the row has the start mark with this token. */
  crashMark?: string
  /** How many events are unsent. If that is not known, the row's count stays. */
  unsent?: number
  /** The handler's work is committed. */
  isCommitted?: true
  stepsOfKey?: StepsOfKey
}

const MAX_HISTORY = 12

export function markStart(aws: Aws, seen: MessageRow, mark: Mark, mayRun: (row: MessageRow) => boolean) {
  return changeRow(aws, seen, (row) => (mayRun(row) ? { ...row, mark } : undefined))
}

export function labelMark(aws: Aws, seen: MessageRow, token: string, labels: Mark['labels']) {
  return changeRow(aws, seen, (row) =>
    row.mark?.token === token ? { ...row, mark: { ...row.mark, labels } } : undefined,
  )
}

export function linkSteps(aws: Aws, seen: MessageRow, id: string) {
  return changeRow(aws, seen, ({ steps = [], ...row }) =>
    steps.at(-1) === id ? undefined : { ...row, steps: [...steps.filter((other) => other !== id), id] },
  )
}

/** A first delivery leaves an empty row, which tells the next one that there was no crash. */
export function recordPostponed(aws: Aws, seen: MessageRow, writer: Writer) {
  return changeAndUnmark(aws, seen, writer, (row) => (row.revision ? undefined : row))
}

export function recordFinished(aws: Aws, seen: MessageRow, writer: Writer, verdict: Verdict & { action: 'finish' }) {
  return changeAndUnmark(aws, seen, writer, (row) => {
    if (row.generation > writer.generation || row.verdict?.action === 'finish') return undefined
    const now = aws.host.now()
    return followVerdict({ ...withVerdict(row, verdict, now), unsent: undefined }, now)
  })
}

/** Counts the failure and records its verdict, in one write. */
export function recordFailure(aws: Aws, seen: MessageRow, writer: Writer, failure: NewFailure) {
  const { token, crashMark } = failure
  return changeAndUnmark(aws, seen, writer, (row) => {
    if (hasFailure(row, token) || isClosed(row, writer.generation)) return undefined
    if (crashMark === undefined) return withFailure(row, failure, aws.host.now())
    return row.mark?.token === crashMark ? withFailure({ ...row, mark: undefined }, failure, aws.host.now()) : undefined
  })
}

export function hasFailure({ history }: MessageRow, token: string): boolean {
  return history.some((attempt) => attempt.token === token)
}

/** A blocked message is a retry that is due as soon as its turn comes. It has no history, since nothing has failed. */
export function recordBlocked(
  aws: Aws,
  seen: MessageRow,
  source: Source,
  found: { payloadAt?: string; unchecked?: true },
) {
  const { payloadAt, unchecked } = found
  const reason = 'group-blocked'
  const error = {
    name: REASON_NAMES[reason],
    message: 'An earlier message of its FIFO group died, so this one had to wait.',
  }
  return changeRow(aws, seen, (row) => {
    if (isClosed(row, 0)) return undefined
    const at = aws.host.now()
    const waiting: Cause = { ...originOf(row, source, at), class: 'locked', reason, error, payloadAt }
    const retry = retryOf(row) ?? { action: 'retry', waitMs: 0, dueAt: at, deliveryId: row.id }
    const cause = row.history.length > 0 ? row.cause : waiting
    const verdict = { ...retry, blocked: true, unchecked } as const
    return { ...row, archived: true, blockedAt: row.blockedAt ?? at, mark: undefined, cause, verdict }
  })
}

function changeAndUnmark(
  aws: Aws,
  seen: MessageRow,
  { mark }: Writer,
  change: (row: MessageRow) => MessageRow | undefined,
) {
  return changeRow(aws, seen, (row) => {
    const unmarked = mark && row.mark?.token === mark ? { ...row, mark: undefined } : row
    // If the mark's write got no answer, the row as last seen lacks it. So write even with nothing to change: either
    // the write finds the mark and clears it, or the new revision stops the mark from landing late.
    return change(unmarked) ?? (mark ? unmarked : undefined)
  })
}

export function withFailure(row: MessageRow, failure: NewFailure, at: number): MessageRow {
  const { token, deliveryId, source, message } = failure
  const { class: failureClass, payloadAt = row.cause?.payloadAt } = failure.cause
  const { counted, parkedUntil, ...decided } = failure.decide(row, at)
  const decision = keepingWait(decided.decision, row, at)
  const failures = { ...row.failures, ...(counted && { [failureClass]: (row.failures[failureClass] ?? 0) + 1 }) }
  // Once it has been parked, this delivery may be a stray copy of something that is on no queue. A hold would lose it.
  const wasParked = row.archived === true && !row.letter && !isFifo(source.queue)
  const parked = wasParked || parkedUntil !== undefined || undefined
  const groupId = parked && message?.groupId
  const verdict: Verdict =
    decision.action === 'retry'
      ? { ...decision, dueAt: Math.max(parkedUntil ?? 0, at + decision.waitMs), deliveryId, parked, groupId }
      : decision
  const streak = streakOf(row, failureClass, at)
  const deferredAt = row.deferredAt ?? ('deferred' in decision ? at : undefined)
  const unsent = (failure.unsent ?? row.unsent) || undefined
  const committedIn = failure.isCommitted ? row.generation : row.committedIn
  const archived = parked ?? row.archived
  const stepsOfKey = row.steps ? undefined : (row.stepsOfKey ?? failure.stepsOfKey)
  const facts = { failures, archived, streak, deferredAt, unsent, committedIn, stepsOfKey }
  const changed = { ...withVerdict(row, verdict, at), ...facts }

  const why = decision.action === 'dead-letter' ? decision.why : undefined
  const cause: Cause = { ...originOf(changed, source, at), ...failure.cause, why, payloadAt }
  const attempt: AttemptRecord = {
    token,
    at,
    generation: row.generation,
    class: failureClass,
    consumerVersion: cause.consumerVersion,
    attempt: cause.attempts,
    error: excerpt(`${cause.error.name}: ${cause.error.message}`, 160),
    action: decision.action,
    waitMs: decision.action === 'retry' ? decision.waitMs : undefined,
    deferred: 'deferred' in decision || undefined,
  }
  // The first attempt says since when; the latest say what is wrong now.
  const history = [...row.history.slice(0, 1), ...row.history.slice(1).slice(2 - MAX_HISTORY), attempt]
  // A letter goes on saying what it died of.
  const failed = { ...changed, cause: row.letter && 'deferred' in decision ? row.cause : cause, history }
  // For the same reason, nothing may come back to send it to the DLQ. So it is a letter from this write on.
  return wasParked && message && needsLetter(failed) ? withLetter(failed, message, at) : followVerdict(failed, at)
}

/** A second copy of a first delivery reads no row, so it may run during a wait. Its failure must not shorten that. */
function keepingWait(decision: Decision, row: MessageRow, at: number): Decision {
  const { dueAt = 0, waitMs = 0 } = retryOf(row) ?? {}
  const leftMs = Math.min(dueAt, (row.cause?.at ?? 0) + waitMs) - at
  return decision.action === 'retry' && leftMs > decision.waitMs ? { ...decision, waitMs: leftMs } : decision
}

/** The part of a cause that says which message it is about, where and when. */
function originOf(row: MessageRow, { labels, ...where }: Source, at: number) {
  const { id, consumer, generation, cause: last } = row
  const { eventType = last?.eventType, subject = last?.subject, traceId = last?.traceId } = labels ?? {}
  return { id, consumer, ...where, at, generation, attempts: attemptsOf(row), eventType, subject, traceId }
}
