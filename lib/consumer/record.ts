import type { Cause } from '../message/cause.ts'
import type { ErrorReport } from '../message/error-report.ts'
import { digestOf, type Message } from '../message/message.ts'
import { excerpt } from '../message/text.ts'
import type { FailureClass } from '../policy/classes.ts'
import type { Decision } from '../policy/decide.ts'
import { queueNameOf } from '../settings.ts'
import { followVerdict } from '../store/letter.ts'
import { type Attempt, attemptsOf, type MessageRow, newRow, type Verdict } from '../store/message-row.ts'
import { changeRow } from '../store/message-rows.ts'
import type { Arrival } from './arrival.ts'
import type { Invocation } from './invocation.ts'
import { isClosed, nextStep } from './next-step.ts'

const LONGEST_HISTORY = 12

export interface FailureRecord {
  class: FailureClass
  error: ErrorReport
  paths?: string[]
  fallbackError?: ErrorReport
  /** Given the failures of this class, this one included. */
  decide(failures: number): Decision
  /** No attempt was made. */
  uncounted?: boolean
  /** Record it only while the row bears the mark with this token. */
  onlyWithMark?: string
}

async function change(
  { aws, settings }: Invocation,
  arrival: Arrival,
  how: (row: MessageRow) => MessageRow | undefined,
) {
  arrival.row = await changeRow(
    aws,
    arrival.row ?? firstRow(settings.consumer, arrival.message ?? arrival.delivery),
    how,
  )
  return arrival.row
}

function firstRow(consumer: string, message: Message): MessageRow {
  const { id, sentAt, sequence } = message
  return { ...newRow(consumer, id, digestOf(message)), origin: { sentAt, sequence } }
}

/** Ends this delivery's mark along with the change. */
async function changeAndUnmark(
  invocation: Invocation,
  arrival: Arrival,
  how: (row: MessageRow) => MessageRow | undefined,
) {
  const row = await change(invocation, arrival, (row) => {
    const isMine = row.mark !== undefined && row.mark.token === arrival.mark
    const unmarked = isMine ? { ...row, mark: undefined } : row
    // A mark whose write got no answer is not in the row as last seen. Writing anyway finds it, or shuts it out.
    return how(unmarked) ?? (arrival.mark ? unmarked : undefined)
  })
  arrival.mark = undefined
  return row
}

/** False if the row has changed, and the message is no longer this delivery's to run. */
export async function recordStart(invocation: Invocation, arrival: Arrival, alone: boolean): Promise<boolean> {
  const { host } = invocation.aws
  const { id: deliveryId, receiveCount } = arrival.delivery
  const mark = { token: host.uuid(), deliveryId, receiveCount, alone, until: invocation.deadline.leaseUntil }
  arrival.mark = mark.token
  const row = await change(invocation, arrival, (row) =>
    nextStep({ ...arrival, row }, host.now()).step === 'run' ? { ...row, mark } : undefined,
  )
  if (row.mark?.token !== mark.token) arrival.mark = undefined
  return arrival.mark !== undefined
}

/** The row, even an empty one, explains the next delivery, which then need not run alone. */
export async function recordPostponement(invocation: Invocation, arrival: Arrival): Promise<void> {
  await changeAndUnmark(invocation, arrival, (row) => (row.revision ? undefined : row))
}

export async function recordFinish(invocation: Invocation, arrival: Arrival, status: 'done' | 'duplicate' | 'stale') {
  await changeAndUnmark(invocation, arrival, (row) => {
    if (row.generation > arrival.generation || row.verdict?.action === 'finish') return undefined
    return followVerdict({ ...row, verdict: { action: 'finish', status } }, invocation.aws.host.now())
  })
}

/** Counts the failure, decides, and records the verdict, in one write. */
export async function recordFailure(invocation: Invocation, arrival: Arrival, failure: FailureRecord): Promise<void> {
  const token = invocation.aws.host.uuid()
  const isRecorded = (row: MessageRow) => row.history.some((attempt) => attempt.token === token)
  const row = await changeAndUnmark(invocation, arrival, (row) => {
    if (isRecorded(row) || isClosed(row, arrival.generation)) return undefined
    if (failure.onlyWithMark === undefined) return withFailure(invocation, arrival, row, failure, token)
    if (row.mark?.token !== failure.onlyWithMark) return undefined
    return withFailure(invocation, arrival, { ...row, mark: undefined }, failure, token)
  })
  if (isRecorded(row) && !failure.uncounted) invocation.report.failure(failure.class)
}

function withFailure(
  { aws, settings, job }: Invocation,
  arrival: Arrival,
  row: MessageRow,
  failure: FailureRecord,
  token: string,
) {
  const at = aws.host.now()
  const ofClass = (row.failures[failure.class] ?? 0) + 1
  const counted = failure.uncounted ? row : { ...row, failures: { ...row.failures, [failure.class]: ofClass } }
  const decision = failure.decide(ofClass)
  const verdict: Verdict =
    decision.action === 'retry'
      ? { ...decision, dueAt: at + decision.waitMs, deliveryId: arrival.delivery.id }
      : decision

  const { error, fallbackError } = failure
  const common = { at, generation: row.generation, class: failure.class, consumerVersion: settings.consumerVersion }
  const cause: Cause = {
    id: row.id,
    consumer: row.consumer,
    queue: queueNameOf(settings),
    ...common,
    why: decision.action === 'dead-letter' ? decision.why : undefined,
    error,
    fallbackError,
    paths: failure.paths,
    envelope: job.envelope,
    attempts: attemptsOf(counted),
    eventType: arrival.labels?.eventType ?? row.cause?.eventType,
    subject: arrival.labels?.subject ?? row.cause?.subject,
    traceId: arrival.labels?.traceId ?? row.cause?.traceId,
  }
  const attempt: Attempt = {
    token,
    ...common,
    attempt: cause.attempts,
    error: excerpt(`${error.name}: ${error.message}`, 160),
    action: decision.action,
    waitMs: decision.action === 'retry' ? decision.waitMs : undefined,
  }
  // The first attempt says since when; the latest say what is wrong now.
  const history = [...row.history.slice(0, 1), ...row.history.slice(1).slice(2 - LONGEST_HISTORY), attempt]
  return followVerdict({ ...counted, verdict, cause, history }, at)
}
