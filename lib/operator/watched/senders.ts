/** What each service or framework leaves in a DLQ: how to tell that it sent a message, and what it says of the failure. */
import type { Cause } from '../../message/cause.ts'
import { parsed } from '../../message/json.ts'
import { type Attributes, type Content, digestOf } from '../../message/message.ts'
import { field, text } from '../../policy/inspect.ts'
import { existing, locate, textOf } from '../fix/json-text.ts'

export interface Evidence {
  sender?: Cause['sender']
  /** As its producer sent it, without what the sender added. */
  message: Content & { groupId?: string }
  error?: { name: string; code?: string; message: string }
  /** The stack, and whatever else the sender said. */
  details?: string
  attempts?: number
  /** The name, ARN or URL of the queue that it failed in, or did not reach. */
  queue?: string
  /** What it was meant for, if that is not a queue. An ARN, where the sender gives one. */
  target?: string
  /** Why there is no message to replay. */
  unsendable?: string
}

type Reader = (content: Content, body: unknown) => Evidence | undefined

const LAMBDA_ATTRIBUTES = /^(RequestID|ErrorCode|ErrorMessage)$/
const EVENTBRIDGE_ATTRIBUTES =
  /^((RULE|SCHEDULE|TARGET)_ARN|ERROR_(CODE|MESSAGE)|EXHAUSTED_RETRY_CONDITION|RETRY_ATTEMPTS|EXECUTION_ID|SCHEDULED_TIME|IS_PAYLOAD_TRUNCATED|CONTAINS_INVALID_PAYLOAD)$/
const MASSTRANSIT_ATTRIBUTES = /^MT-(Reason$|Host-|Fault-(?!Address$))/

/** A function's own DLQ is not told which function failed. */
const SOME_FUNCTION = 'a Lambda function'

const READERS: Reader[] = [
  streamPointer,
  lambdaDestination,
  lambdaOrSns,
  scheduler,
  eventBridge,
  massTransit,
  nServiceBus,
]

/** `movedFrom` is the queue whose redrive policy moved it. */
export function evidenceIn({ body, attributes }: Content, movedFrom?: string): Evidence {
  const message = { body, attributes }
  // SQS changes nothing. Whatever looks like another sender's record is the message that the consumer was given.
  if (movedFrom) return { sender: 'sqs', message, queue: movedFrom }
  const json = parsed(body)
  try {
    for (const read of READERS) {
      const evidence = read(message, json)
      if (evidence) return evidence
    }
  } catch {
    // A malformed record is stored as it came. Throwing would leave its whole batch in the DLQ, at every attempt.
  }
  return { message }
}

/** A digest that stays the same between a message's replay and its next death. */
export function identityOf(message: Content): string {
  // NServiceBus rewrites its headers with each failure.
  const id = nServiceBusHeaders(message)['NServiceBus.MessageId']
  return digestOf(id ? { body: id, attributes: {} } : message)
}

function streamPointer(message: Content, body: unknown): Evidence | undefined {
  const batch = field(body, 'KinesisBatchInfo') ?? field(body, 'DDBStreamBatchInfo')
  const ofPipe = text(body, 'context.condition')
  const condition = text(body, 'requestContext.condition') || ofPipe
  if (!batch || !condition) return undefined
  const reader = nameIn(text(body, 'requestContext.functionArn') || text(body, 'context.partnerResourceArn'))
  const [stream, shard, first, last] = ['streamArn', 'shardId', 'startSequenceNumber', 'endSequenceNumber'].map(
    (name) => text(batch, name),
  )
  return {
    sender: ofPipe ? 'pipes' : 'lambda-stream',
    message,
    error: { name: condition, message: `${reader} gave up on a batch of stream records.` },
    attempts: Number(field(body, 'requestContext.approximateInvokeCount')),
    unsendable:
      `It only points at records of a stream, and does not hold them. Read ${first} to ${last} from ${shard} of ` +
      `${stream} before the stream's retention ends, then discard this letter.`,
  }
}

function lambdaDestination({ body, attributes }: Content, record: unknown): Evidence | undefined {
  const condition = text(record, 'requestContext.condition')
  if (!condition || field(record, 'requestPayload') === undefined) return undefined
  const [context, response] = [field(record, 'requestContext'), field(record, 'responsePayload')]
  const stack = field(response, 'trace') ?? field(response, 'stackTrace') ?? []
  const target = text(context, 'functionArn') || SOME_FUNCTION
  return {
    sender: 'lambda-destination',
    target,
    // Taken as text, since parsing would round a 64-bit number.
    message: { body: textOf(body, existing(locate(body, ['requestPayload']))), attributes },
    error: {
      name: text(response, 'errorType') || condition,
      message: text(response, 'errorMessage') || `Lambda gave up on invoking ${nameIn(target)}.`,
    },
    details: [stack, linesOf(Object(context))].flat().join('\n'),
    attempts: Number(field(context, 'approximateInvokeCount')),
  }
}

/** An asynchronous invocation's DLQ. SNS may use the same three attributes for a delivery that failed. */
function lambdaOrSns(content: Content, body: unknown): Evidence | undefined {
  const { added, ...rest } = split(content, LAMBDA_ATTRIBUTES)
  const { RequestID, ErrorCode, ErrorMessage = '' } = added
  if (!RequestID || !ErrorCode) return undefined
  // The status is that of the invocation, which is 200 when the function ran and threw.
  const error = ErrorCode === '200' ? { name: 'FunctionError' } : { name: 'DeliveryFailed', code: ErrorCode }
  const sender = text(body, 'Type') === 'Notification' ? 'sns' : 'lambda-async'
  const target = sender === 'lambda-async' || ErrorCode === '200' ? SOME_FUNCTION : undefined
  return { sender, target, ...rest, error: { ...error, message: ErrorMessage } }
}

function eventBridge(content: Content): Evidence | undefined {
  const { added, ...rest } = split(content, EVENTBRIDGE_ATTRIBUTES)
  const { RULE_ARN, SCHEDULE_ARN, TARGET_ARN = '', ERROR_CODE, ERROR_MESSAGE = '', RETRY_ATTEMPTS } = added
  if (!RULE_ARN && !SCHEDULE_ARN) return undefined
  const isCut = added.IS_PAYLOAD_TRUNCATED === 'true'
  return {
    sender: RULE_ARN ? 'eventbridge' : 'scheduler',
    ...rest,
    error: { name: 'DeliveryFailed', code: ERROR_CODE, message: ERROR_MESSAGE },
    attempts: Number(RETRY_ATTEMPTS) + 1,
    ...(/^arn:[^:]+:sqs:/.test(TARGET_ARN) ? { queue: TARGET_ARN } : { target: TARGET_ARN || undefined }),
    unsendable: isCut ? "Scheduler cut its input short. Send the schedule's whole input yourself." : undefined,
  }
}

/** Scheduler leaves the request that it could not make. For a queue, the message is inside that. */
function scheduler(content: Content, request: unknown): Evidence | undefined {
  const evidence = eventBridge(content)
  const body = text(request, 'MessageBody')
  if (evidence?.sender !== 'scheduler' || !body) return undefined
  const attributes: Attributes = {}
  for (const [name, value] of Object.entries(Object(field(request, 'MessageAttributes')))) {
    const [DataType, binary] = [text(value, 'DataType'), text(value, 'BinaryValue')]
    attributes[name] = binary
      ? { DataType, BinaryValue: Buffer.from(binary, 'base64') }
      : { DataType, StringValue: text(value, 'StringValue') }
  }
  const message = { body, attributes, groupId: text(request, 'MessageGroupId') || undefined }
  const queue = text(request, 'QueueUrl') || evidence.queue
  return { ...evidence, message, queue, target: queue ? undefined : evidence.target }
}

function massTransit(content: Content): Evidence | undefined {
  const { added, ...rest } = split(content, MASSTRANSIT_ATTRIBUTES)
  const reason = added['MT-Reason']
  if (!reason) return undefined
  const name = added['MT-Fault-ExceptionType'] ?? (reason === 'fault' ? 'Fault' : 'Skipped')
  return {
    sender: 'masstransit',
    ...rest,
    error: { name, message: added['MT-Fault-Message'] ?? `MassTransit gave the reason "${reason}".` },
    attempts: Number(added['MT-Fault-RetryCount']) + 1,
  }
}

/** The message stays as it is, since its headers are also how NServiceBus routes it. */
function nServiceBus(message: Content): Evidence | undefined {
  const headers = nServiceBusHeaders(message)
  const name = headers['NServiceBus.ExceptionInfo.ExceptionType']
  if (!name) return undefined
  return {
    sender: 'nservicebus',
    message,
    error: { name, message: headers['NServiceBus.ExceptionInfo.Message'] ?? '' },
    details: headers['NServiceBus.ExceptionInfo.StackTrace'],
    queue: headers['NServiceBus.FailedQ'],
  }
}

function nServiceBusHeaders({ body, attributes }: Content): Record<string, string | undefined> {
  const bare = attributes['NServiceBus.AmazonSQS.Headers']?.StringValue
  const headers = bare ? parsed(bare) : body.includes('NServiceBus.') && field(parsed(body), 'Headers')
  const entries = Object.entries(Object(headers))
  return Object.fromEntries(entries.map(([name, value]) => [name, typeof value === 'string' ? value : '']))
}

/** Separates the attributes that the sender added from the producer's own. */
function split({ body, attributes }: Content, theirs: RegExp) {
  const added: Record<string, string | undefined> = {}
  const own: Attributes = {}
  for (const [name, attribute] of Object.entries(attributes)) {
    if (theirs.test(name)) added[name] = attribute.StringValue
    else own[name] = attribute
  }
  return { added, message: { body, attributes: own }, details: linesOf(added).join('\n') }
}

function linesOf(facts: object): string[] {
  return Object.entries(facts).map(([name, value]) => `${name}: ${value}`)
}

/** The name in a function's or a pipe's ARN. */
function nameIn(arn: string): string {
  return /:(?:function:|pipe\/)([^:]+)/.exec(arn)?.[1] ?? 'Its reader'
}
