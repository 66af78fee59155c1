import type { Status } from '../../message/delivery.ts'
import type { Labels } from '../../message/labels.ts'
import { digestOf } from '../../message/message.ts'
import { queueNameOf } from '../../settings.ts'
import { type MessageRow, newRow } from '../../store/message-row.ts'
import {
  type Decider,
  hasFailure,
  labelMark,
  linkSteps,
  markStart,
  type NewFailure,
  recordBlocked,
  recordFailure,
  recordFinished,
  recordPostponed,
  type Source,
} from '../../store/transitions/attempts.ts'
import { recordUnsent } from '../../store/transitions/unsent.ts'
import type { Arrival } from '../arrival.ts'
import { errorsOf } from '../attempt/failure.ts'
import type { Invocation } from '../invocation.ts'
import type { ClassifiedError } from '../outcome.ts'
import { nextStep, type Step } from './next-step.ts'

export type Recorder = ReturnType<typeof recorderOf>

/** Makes one delivery's writes to its message's row. It alone keeps track of that row and of the start mark. */
export function recorderOf({ aws, settings, config, deadline, report }: Invocation, arrival: Arrival) {
  const { delivery, generation } = arrival
  let { row } = arrival
  /** The token of the start mark that this delivery has set, or tried to, and not yet cleared. */
  let mark: string | undefined

  /** Only a message that is in no carrier can be without a row. */
  function seen(): MessageRow {
    const { id, sentAt, sequence } = delivery
    return row ?? { ...newRow(settings.consumer, id, digestOf(delivery)), origin: { sentAt, sequence } }
  }

  function sourceOf(labels: Labels | undefined): Source {
    const { consumerVersion } = settings
    return { queue: queueNameOf(settings), consumerVersion, envelope: config.envelope, labels }
  }

  async function newFailureOf(failure: ClassifiedError, decide: Decider, labels?: Labels): Promise<NewFailure> {
    const { reason = 'thrown', waitsFor, payloadAt, unsent, isCommitted, stepsOfKey } = failure
    const cause = { class: failure.class, reason, ...errorsOf(failure, deadline), waitsFor, payloadAt } as const
    const message = await arrival.readMessage().catch(() => undefined)
    const token = aws.host.uuid()
    const source = sourceOf(labels)
    return { token, deliveryId: delivery.id, source, cause, decide, message, unsent, isCommitted, stepsOfKey }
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
      row = await markStart(aws, seen(), own, (current) => stepAt(current) === 'run')
      if (row.mark?.token === mark) return 'run'
      mark = undefined
      return stepAt(row) === 'act' ? 'act' : 'wait'
    },

    /** Adds the labels to the mark of a solo run, so that a letter which its crash leaves can be found and erased. */
    async label({ subject, eventType, traceId }: Labels): Promise<void> {
      if (!mark || !row?.mark?.alone || !subject || subject === row.cause?.subject) return
      try {
        row = await labelMark(aws, row, mark, { subject, eventType, traceId })
      } catch (error) {
        report.warn(arrival, 'Its subject could not be recorded before it ran alone', error)
      }
    },

    async linkSteps(id: string): Promise<void> {
      row = await linkSteps(aws, seen(), id)
    },

    async postpone(): Promise<void> {
      if (!mark && arrival.redelivered) return
      row = await recordPostponed(aws, seen(), { generation, mark })
      mark = undefined
    },

    /** A first delivery that finishes needs no row. */
    async finish(ended: Status): Promise<void> {
      if (!mark) return
      const status = ended === 'duplicate' || ended === 'stale' ? ended : 'done'
      const ignored = ended === 'ignored' || undefined
      const verdict = { action: 'finish', status, ignored, consumerVersion: settings.consumerVersion } as const
      row = await recordFinished(aws, seen(), { generation, mark }, verdict)
      mark = undefined
    },

    async fail(
      failure: ClassifiedError,
      decide: Decider,
      { labels, crashMark }: { labels?: Labels; crashMark?: string },
    ) {
      const failed = { ...(await newFailureOf(failure, decide, labels)), crashMark }
      row = await recordFailure(aws, seen(), { generation, mark }, failed)
      mark = undefined
      if (hasFailure(row, failed.token) && !('action' in failure.rule)) report.failure(failure.class)
    },

    /** `failure` is what the message dies of, if its row has already ended it. */
    async noteUnsent(failure: ClassifiedError): Promise<void> {
      const decide: Decider = () => ({ decision: { action: 'dead-letter', why: 'permanent' }, counted: false })
      row = await recordUnsent(aws, seen(), await newFailureOf(failure, decide))
    },

    async block(labels: Labels, found: { payloadAt?: string; unchecked?: true }): Promise<void> {
      row = await recordBlocked(aws, seen(), sourceOf(labels), found)
      mark = undefined
    },
  }
}
