import { createHash } from 'node:crypto'
import type { Received } from '../../aws/sqs.ts'
import type { Cause } from '../../message/cause.ts'
import type { ErrorReport } from '../../message/error-report.ts'
import { isHolder } from '../../message/json.ts'
import { labelOf, labelsOf } from '../../message/labels.ts'
import { excerpt } from '../../message/text.ts'
import { unwrap } from '../../message/unwrap.ts'
import { isFifo, type WatchRegistration } from '../../settings.ts'
import { stepsOf } from '../fix/json-text.ts'
import { queueNameIn } from './queues.ts'
import type { Evidence } from './senders.ts'

const MAX_SHAPE_LENGTH = 100
/** A key such as an order number or an address is data, and would give each letter a group of its own. */
const FIELD_NAME = /^(?!.*\d{3})[\p{L}_$][\p{L}\d_$-]{0,39}$/u
/** Where Spring, MassTransit, NServiceBus and Shoryuken name the class of a body that has no envelope. */
const TYPE_ATTRIBUTES = ['JavaType', 'MT-MessageType', 'MessageTypeFullName', 'shoryuken_class']

/** Why a message of a watched queue died, as far as its sender tells. */
export function watchedCause(watch: WatchRegistration, received: Received, evidence: Evidence, noticedAt: number) {
  const { sender, target, message, error, details, attempts } = evidence
  const { levels, type } = unwrap(message)
  const labelAt = (pointer?: string) =>
    pointer ? levels.map((level) => labelOf(valueAt(level, pointer))).findLast(Boolean) : undefined
  const labels = labelsOf({ ...received, ...message }, { levels })
  const ofAttribute = TYPE_ATTRIBUTES.map((name) => labelOf(message.attributes[name]?.StringValue)).find(Boolean)
  const eventType = labelAt(watch.watched.type) ?? labelOf(type) ?? labels.eventType ?? ofAttribute
  const reported: ErrorReport | undefined = error && {
    name: excerpt(error.name, 80),
    code: error.code && excerpt(error.code, 80),
    message: excerpt(error.message, 2000),
    stack: details ? excerpt(details, 6000) : undefined,
  }
  return {
    consumer: watch.name,
    queue: target ? '' : queueNameIn(evidence.queue ?? watch.queueArn ?? ''),
    class: 'unknown',
    why: sender === 'sqs' ? 'moved-by-sqs' : undefined,
    sender,
    target: target && excerpt(target, 300),
    unsendable: evidence.unsendable && excerpt(evidence.unsendable, 1000),
    error: { ...(reported ?? placeholderError(sender, eventType ?? shapeOf(levels.at(-1)))), foreign: true },
    attempts: Number.isSafeInteger(attempts) ? Number(attempts) : 0,
    // When SQS moves a message to a standard DLQ, `sentAt` is still the time of its first send, not of its death.
    at: sender === 'sqs' && !isFifo(watch.deadLetterQueueArn) ? noticedAt : received.sentAt,
    eventType,
    subject: labelAt(watch.watched.subject),
    traceId: labels.traceId,
  } satisfies Omit<Cause, 'id' | 'generation'>
}

/** For a sender that left no error. Letters are grouped by error code, so `code` is the message's type or shape. */
function placeholderError(sender: Cause['sender'], code: string): ErrorReport {
  const message =
    sender === 'sqs' ? 'SQS moved it after too many receives, and records no error.' : 'Its sender left no error.'
  return { name: 'NoCause', code, message }
}

function valueAt(root: unknown, pointer: string): unknown {
  return stepsOf(pointer).reduce(
    (value, step) => (Object.hasOwn(Object(value), step) ? Object(value)[step] : undefined),
    root,
  )
}

/** Such as `{amount: string, invoiceId: string}`. */
function shapeOf(payload: unknown): string {
  if (payload === undefined) return 'not JSON'
  if (!isHolder(payload) || Array.isArray(payload)) return kindOf(payload)
  const fields = Object.entries(payload).map(
    ([name, value]) => `${FIELD_NAME.test(name) ? name : '*'}: ${kindOf(value)}`,
  )
  const shape = [...new Set(fields)].sort().join(', ')
  if (shape.length <= MAX_SHAPE_LENGTH) return `{${shape}}`
  // Shapes that differ only after the cut must not share a group.
  return `{${excerpt(shape, MAX_SHAPE_LENGTH - 8)} ${createHash('sha256').update(shape).digest('hex').slice(0, 6)}}`
}

function kindOf(value: unknown): string {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'array'
  return typeof value === 'bigint' ? 'number' : typeof value
}
