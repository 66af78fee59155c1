import type { Cause } from '../../message/cause.ts'
import type { Delivery, Status } from '../../message/delivery.ts'
import { reportOf } from '../../message/error-report.ts'
import { InvalidMessageError } from '../../message/invalid.ts'
import type { Labels } from '../../message/labels.ts'
import { digestOf, type Message } from '../../message/message.ts'
import { excerpt } from '../../message/text.ts'
import { isFifo, queueNameOf } from '../../settings.ts'
import { withLetter } from '../../store/filing.ts'
import { followVerdict } from '../../store/letter.ts'
import {
  type AttemptRecord,
  attemptsOf,
  type MessageRow,
  needsLetter,
  newRow,
  type Verdict,
} from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'
import type { ClassifiedError } from '../outcome.ts'
import type { Decider } from './decide.ts'
import { isClosed, nextStep, type Step } from './next-step.ts'

export type Recorder = ReturnType<typeof recorderOf>

type Change = (row: MessageRow) => MessageRow | undefined

type FailOptions = { labels?: Labels; crashMark?: string }

const MAX_HISTORY = 12

/** Makes one delivery's writes to its message's row. It alone keeps track of that row and of the start mark. */
export function recorderOf(invocation: Invocation, arrival: Arrival) {
  const { aws, settings, deadline, report } = invocation
  const { delivery, generation } = arrival
  let row = arrival.row
  /** The token of the start mark that this delivery has set, or tried to, and not yet cleared. */
  let mark: string | undefined

  async function write(change: Change): Promise<MessageRow> {
    // Only a message that is in no carrier can be without a row.
    row = await changeRow(aws, row ?? firstRowOf(settings.consumer, delivery), change)
    return row
  }

  async function writeAndUnmark(change: Change): Promise<MessageRow> {
    const written = await write((current) => {
      const unmarked = mark && current.mark?.token === mark ? { ...current, mark: undefined } : current
      // If the mark's write got no answer, the row as last seen lacks it. So write even with nothing to change: either
      // the write finds the mark and clears it, or the new revision stops the mark from landing late.
      return change(unmarked) ?? (mark ? unmarked : undefined)
    })
    mark = undefined
    return written
  }

  return {
    /** As last seen. */
    row: () => row,
    isMarked: () => mark !== undefined,

    /** Sets the start mark, unless the row has changed so that the message is not to run. Says which. */
    async start(alone: boolean): Promise<Step['step']> {
      const stepAt = (current: MessageRow) => nextStep({ ...arrival, row: current }, aws.host.now()).step
      const { id: deliveryId, receiveCount } = delivery
      const own = { token: aws.host.uuid(), deliveryId, receiveCount, alone, until: deadline.leaseUntil }
      mark = own.token
      const written = await write((current) => (stepAt(current) === 'run' ? { ...current, mark: own } : undefined))
      if (written.mark?.token === mark) return 'run'
      mark = undefined
      return stepAt(written) === 'act' ? 'act' : 'wait'
    },

    /** Adds the labels to the mark of a solo run, so that a letter which its crash leaves can be found and erased. */
    async label({ subject, eventType, traceId }: Labels): Promise<void> {
      if (!mark || !row?.mark?.alone || !subject || subject === row.cause?.subject) return
      await write(({ mark: own, ...current }) =>
        own && own.token === mark
          ? { ...current, mark: { ...own, labels: { subject, eventType, traceId } } }
          : undefined,
      ).catch((error) => report.warn(arrival, 'Its subject could not be recorded before it ran alone', error))
    },

    /** Clears the mark. A first delivery leaves an empty row, which tells the next one that there was no crash. */
    async postpone(): Promise<void> {
      if (mark || !arrival.redelivered) await writeAndUnmark((current) => (current.revision ? undefined : current))
    },

    /** A first delivery that finishes needs no row. */
    async finish(ended: Status): Promise<void> {
      if (!mark) return
      const status = ended === 'duplicate' || ended === 'stale' ? ended : 'done'
      const ignored = ended === 'ignored' || undefined
      await writeAndUnmark((current) => {
        if (current.generation > generation || current.verdict?.action === 'finish') return undefined
        return followVerdict({ ...current, verdict: { action: 'finish', status, ignored } }, aws.host.now())
      })
    },

    /** Counts the failure and records its verdict, in one write. A crash counts only while the row has `crashMark`. */
    async fail(failure: ClassifiedError, decide: Decider, { labels, crashMark }: FailOptions) {
      const message = await arrival.readMessage().catch(() => undefined)
      const failing = { failure, decide, labels, message, token: aws.host.uuid(), deliveryId: delivery.id }
      const isRecorded = ({ history }: MessageRow) => history.some(({ token }) => token === failing.token)
      const written = await writeAndUnmark((current) => {
        if (isRecorded(current) || isClosed(current, generation)) return undefined
        if (crashMark === undefined) return withFailure(invocation, current, failing)
        return current.mark?.token === crashMark
          ? withFailure(invocation, { ...current, mark: undefined }, failing)
          : undefined
      })
      if (isRecorded(written) && !('action' in failure.rule)) report.failure(failure.class)
    },
  }
}

export function firstRowOf(consumer: string, delivery: Delivery): MessageRow {
  const { id, sentAt, sequence } = delivery
  return { ...newRow(consumer, id, digestOf(delivery)), origin: { sentAt, sequence } }
}

interface Failing {
  failure: ClassifiedError
  decide: Decider
  labels?: Labels
  /** Absent if the archive is out of reach. */
  message?: Message
  token: string
  deliveryId: string
}

function withFailure(invocation: Invocation, row: MessageRow, failing: Failing): MessageRow {
  const { failure, labels, message, token, deliveryId } = failing
  const at = invocation.aws.host.now()
  const { decision, counted, parkedUntil } = failing.decide(row, at)
  const failures = { ...row.failures, ...(counted && { [failure.class]: (row.failures[failure.class] ?? 0) + 1 }) }
  // Once it has been parked, this delivery may be a stray copy of something that is on no queue. A hold would lose it.
  const wasParked = row.archived === true && !row.letter && !isFifo(invocation.settings.queueArn)
  const parked = wasParked || parkedUntil !== undefined || undefined
  const verdict: Verdict =
    decision.action === 'retry'
      ? { ...decision, dueAt: parkedUntil ?? at + decision.waitMs, deliveryId, parked }
      : decision
  const giveUpAt = (decision.action === 'retry' && decision.incident?.giveUpAt) || row.giveUpAt
  const changed = { ...row, failures, verdict, archived: parked ?? row.archived, giveUpAt }

  const cause: Cause = {
    ...originOf(invocation, changed, labels, at),
    class: failure.class,
    reason: failure.reason ?? 'thrown',
    why: decision.action === 'dead-letter' ? decision.why : undefined,
    ...errorsOf(failure),
    waitsFor: failure.waitsFor,
    payloadAt: failure.payloadAt ?? row.cause?.payloadAt,
  }
  const attempt: AttemptRecord = {
    token,
    at,
    generation: row.generation,
    class: failure.class,
    consumerVersion: cause.consumerVersion,
    attempt: cause.attempts,
    error: excerpt(`${cause.error.name}: ${cause.error.message}`, 160),
    action: decision.action,
    waitMs: decision.action === 'retry' ? decision.waitMs : undefined,
  }
  // The first attempt says since when; the latest say what is wrong now.
  const history = [...row.history.slice(0, 1), ...row.history.slice(1).slice(2 - MAX_HISTORY), attempt]
  const failed = { ...changed, cause, history }
  // For the same reason, nothing may come back to send it to the DLQ. So it is a letter from this write on.
  return wasParked && message && needsLetter(failed) ? withLetter(failed, message, at) : followVerdict(failed, at)
}

/** The part of a cause that says which message it is about, where and when. */
export function originOf({ settings, config }: Invocation, row: MessageRow, labels: Labels | undefined, at: number) {
  const { id, consumer, generation, cause: last } = row
  const { eventType = last?.eventType, subject = last?.subject, traceId = last?.traceId } = labels ?? {}
  const where = { consumer, queue: queueNameOf(settings), consumerVersion: settings.consumerVersion }
  return {
    id,
    ...where,
    at,
    generation,
    envelope: config.envelope,
    attempts: attemptsOf(row),
    eventType,
    subject,
    traceId,
  }
}

/** The part of a cause that says what was thrown. */
export function errorsOf({ class: failureClass, error, code, fallback }: ClassifiedError) {
  const invalid = failureClass === 'invalid' && error instanceof InvalidMessageError && error.issues.length > 0
  return {
    error: { ...reportOf(error, code), issues: invalid ? error.issues : undefined },
    fallbackError: fallback && reportOf(fallback.error),
    paths: invalid ? error.paths : undefined,
  }
}
