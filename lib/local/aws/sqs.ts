import { createHash } from 'node:crypto'
import { MAX_MESSAGE_BYTES, sizeOf } from '../../message/message.ts'
import { ACCOUNT, type Operations, type WorldContext } from './account.ts'
import { Queue } from './queue.ts'
import { type QueueAttributes, queueSettings } from './queue-settings.ts'
import { ServiceError } from './service-error.ts'
import { pick, sdkMessage, sequenceNumberOf, type Wanted } from './sqs-message.ts'
import * as rules from './sqs-rules.ts'

type At<Input = object> = Input & { QueueUrl?: string }
type Batch<Entry> = At<{ Entries?: (Entry & { Id?: string })[] }>
type Receipt = { ReceiptHandle?: string; VisibilityTimeout?: number }

export type Sqs = ReturnType<typeof sqs>

/** `origin` gives the start of every queue URL. */
export function sqs(world: WorldContext, origin: () => string) {
  const queues = new Map<string, Queue>()
  const urlOf = (name: string) => `${origin()}/${ACCOUNT}/${name}`

  /** By name, URL or ARN. */
  function queue(reference: string | undefined): Queue {
    if (!reference) throw rules.missing('QueueUrl')
    const found = queues.get(reference.split(/[/:]/).at(-1) ?? '')
    if (!found) throw rules.sqsError('QueueDoesNotExist', 'The specified queue does not exist.')
    return found
  }

  function configure(name: string, attributes: QueueAttributes): void {
    const settings = queueSettings(name, attributes)
    const deadLetterQueue = [...queues.values()].find(({ arn }) => arn === settings.redrive?.target)
    if (settings.redrive && !deadLetterQueue) throw rules.invalid('Dead letter target does not exist.')
    const configured = queues.get(name) ?? new Queue(name, settings, world)
    queues.set(name, Object.assign(configured, { settings, deadLetterQueue }))
  }

  function batch<Entry>(input: Batch<Entry>, each: (to: Queue, entry: Entry) => object, check?: (to: Queue) => void) {
    const { QueueUrl, Entries = [] } = input
    const to = queue(QueueUrl)
    rules.checkBatch(Entries)
    check?.(to)
    const Successful: object[] = []
    const Failed: object[] = []
    for (const entry of Entries) {
      try {
        Successful.push({ Id: entry.Id, ...each(to, entry) })
      } catch (error) {
        if (!(error instanceof ServiceError)) throw error
        Failed.push({ Id: entry.Id, SenderFault: true, Code: error.legacyCode, Message: error.message })
      }
    }
    // SQS may leave an empty list out, so a caller has to cope with that.
    return { ...(Successful.length > 0 && { Successful }), ...(Failed.length > 0 && { Failed }) }
  }

  const operations = {
    CreateQueue({ QueueName = '', Attributes = {} }: { QueueName?: string; Attributes?: QueueAttributes }) {
      const existing = queues.get(QueueName)?.settings.attributes
      if (!existing) configure(QueueName, Attributes)
      else if (Object.entries(Attributes).some(([key, value]) => existing[key] !== value)) {
        throw rules.sqsError('QueueNameExists', 'A queue already exists with the same name and different attributes.')
      }
      return { QueueUrl: urlOf(QueueName) }
    },
    GetQueueUrl: ({ QueueName }: { QueueName?: string }) => ({ QueueUrl: urlOf(queue(QueueName).name) }),
    ListQueues: ({ QueueNamePrefix = '' }) => ({
      QueueUrls: [...queues.keys()].filter((name) => name.startsWith(QueueNamePrefix)).map(urlOf),
    }),
    DeleteQueue: ({ QueueUrl }: At) => void queues.delete(queue(QueueUrl).name),
    PurgeQueue: ({ QueueUrl }: At) => queue(QueueUrl).purge(),
    SetQueueAttributes({ QueueUrl, Attributes }: At<{ Attributes?: QueueAttributes }>) {
      const { name, settings } = queue(QueueUrl)
      configure(name, { ...settings.attributes, ...Attributes })
    },
    GetQueueAttributes({ QueueUrl, AttributeNames }: At<{ AttributeNames?: string[] }>) {
      const found = queue(QueueUrl)
      const { visible, inFlight, delayed } = found.depth()
      const all = {
        ...found.settings.attributes,
        QueueArn: found.arn,
        ApproximateNumberOfMessages: String(visible),
        ApproximateNumberOfMessagesNotVisible: String(inFlight),
        ApproximateNumberOfMessagesDelayed: String(delayed),
      }
      return { Attributes: pick(all, AttributeNames) }
    },

    SendMessage: (input: At<rules.SendInput>, traceHeader?: string) => send(queue(input.QueueUrl), input, traceHeader),
    SendMessageBatch: (input: Batch<rules.SendInput>, traceHeader?: string) =>
      batch(
        input,
        (to, entry) => send(to, entry, traceHeader),
        (to) => checkTogether(to, input.Entries),
      ),

    /** A long poll answers at once: while it waited, the virtual clock would stand still. */
    ReceiveMessage(input: At<Wanted & { MaxNumberOfMessages?: number; WaitTimeSeconds?: number } & Receipt>) {
      const from = queue(input.QueueUrl)
      rules.checkRange('MaxNumberOfMessages', input.MaxNumberOfMessages, 1, 10)
      rules.checkRange('WaitTimeSeconds', input.WaitTimeSeconds, 0, 20)
      rules.checkRange('VisibilityTimeout', input.VisibilityTimeout, 0, 43_200)
      const received = from.receive(input.MaxNumberOfMessages ?? 1, input.VisibilityTimeout)
      return received.length > 0 ? { Messages: received.map((message) => sdkMessage(from, message, input)) } : {}
    },
    ChangeMessageVisibility: (input: At<Receipt>) => changeVisibility(queue(input.QueueUrl), input),
    ChangeMessageVisibilityBatch: (input: Batch<Receipt>) => batch(input, changeVisibility),
    DeleteMessage: (input: At<Receipt>) => remove(queue(input.QueueUrl), input),
    DeleteMessageBatch: (input: Batch<Receipt>) => batch(input, remove),
  } satisfies Operations

  return { operations, queue, urlOf }
}

function send(to: Queue, input: rules.SendInput, traceHeader?: string) {
  const { fifo, mostBytes } = to.settings
  const content = rules.checkedContent(input, mostBytes)
  rules.checkOrdering(input, to.settings)
  rules.checkParameters(input, fifo)
  const byContent = () => (fifo ? createHash('sha256').update(content.body).digest('hex') : undefined)
  const posted = {
    ...content,
    groupId: input.MessageGroupId,
    deduplicationId: input.MessageDeduplicationId ?? byContent(),
    traceHeader: rules.checkedTraceHeader(input) ?? traceHeader,
  }
  const { id, order } = to.send(posted, fifo ? undefined : input.DelaySeconds)
  return {
    MessageId: id,
    MD5OfMessageBody: rules.md5(content.body),
    MD5OfMessageAttributes: rules.md5OfAttributes(content.attributes),
    SequenceNumber: sequenceNumberOf(to, order),
  }
}

function checkTogether(to: Queue, entries: rules.SendInput[] = []): void {
  let bytes = 0
  for (const entry of entries) {
    rules.checkOrdering(entry, to.settings)
    bytes += sizeOf({ body: entry.MessageBody ?? '', attributes: entry.MessageAttributes ?? {} })
  }
  if (bytes > MAX_MESSAGE_BYTES) {
    const message = `Batch requests cannot be longer than ${MAX_MESSAGE_BYTES} bytes. You have sent ${bytes} bytes.`
    throw rules.sqsError('BatchRequestTooLong', message)
  }
}

function changeVisibility(on: Queue, { ReceiptHandle, VisibilityTimeout }: Receipt) {
  if (!ReceiptHandle) throw rules.missing('ReceiptHandle')
  if (VisibilityTimeout === undefined) throw rules.missing('VisibilityTimeout')
  rules.checkRange('VisibilityTimeout', VisibilityTimeout, 0, 43_200)
  on.changeVisibility(ReceiptHandle, VisibilityTimeout)
  return {}
}

function remove(from: Queue, { ReceiptHandle }: Receipt) {
  if (!ReceiptHandle) throw rules.missing('ReceiptHandle')
  from.delete(ReceiptHandle)
  return {}
}
