import type * as Sqs from '@aws-sdk/client-sqs'
import type { Delivery } from '../message/delivery.ts'
import { type Content, MAX_MESSAGE_BYTES, mapValues, sizeOf } from '../message/message.ts'
import { SECOND } from '../settings.ts'
import { batcher } from './batcher.ts'
import type { Call } from './call.ts'
import { AwsError } from './transport.ts'

export interface Outgoing extends Content {
  groupId?: string
  /** FIFO only. */
  deduplicationId?: string
  traceHeader?: string
}

export interface Received extends Delivery {
  /** The ARN of the queue that SQS moved it from, if SQS did. */
  movedFrom?: string
}

export type Queue = ReturnType<typeof queue>

const LIMITS = { entries: 10, bytes: MAX_MESSAGE_BYTES, requests: 16 }
/** No queue's `MaximumMessageSize` can be set below this. */
const LOWEST_SIZE_LIMIT = 1024

/**
 * `send`, `hold` and `delete` each take one message and reject if that one failed; calls made together share requests.
 * Sends keep their order only if each is awaited.
 */
export function queue(call: Call, QueueUrl: string) {
  function batched(operation: string) {
    return batcher<object, string>(LIMITS, async (entries) => {
      const Entries = entries.map((entry, index) => ({ Id: String(index), ...entry }))
      type Answer = { Successful?: { Id: string; MessageId?: string }[]; Failed?: Sqs.BatchResultErrorEntry[] }
      // SQS answers 200 even when entries failed.
      const { Successful = [], Failed = [] } = await call<Answer>('sqs', operation, { QueueUrl, Entries })
      return Entries.map(({ Id }) => {
        const success = Successful.find((entry) => entry.Id === Id)
        if (success) return success.MessageId
        const { Code = 'Unconfirmed', Message = Code, SenderFault } = Failed.find((entry) => entry.Id === Id) ?? {}
        return new AwsError({ service: 'sqs', operation }, Code, Message, SenderFault ? 400 : 500)
      })
    })
  }
  const send = batched('SendMessageBatch')
  const hold = batched('ChangeMessageVisibilityBatch')
  const remove = batched('DeleteMessageBatch')
  let sizeLimit: Promise<number> | undefined

  async function attributes(...AttributeNames: string[]) {
    const answer = await call<Sqs.GetQueueAttributesResult>('sqs', 'GetQueueAttributes', { QueueUrl, AttributeNames })
    return answer.Attributes ?? {}
  }

  return {
    attributes,

    /** Gives the id that SQS gave it. */
    send(message: Outgoing): Promise<string | undefined> {
      const trace = message.traceHeader && { AWSTraceHeader: { DataType: 'String', StringValue: message.traceHeader } }
      const entry = {
        MessageBody: message.body,
        MessageAttributes: Object.keys(message.attributes).length > 0 ? message.attributes : undefined,
        MessageSystemAttributes: trace || undefined,
        MessageGroupId: message.groupId,
        MessageDeduplicationId: message.deduplicationId,
      }
      return send(entry, sizeOf(message))
    },

    hold: (ReceiptHandle: string, VisibilityTimeout: number) => hold({ ReceiptHandle, VisibilityTimeout }),

    delete: (ReceiptHandle: string) => remove({ ReceiptHandle }),

    /** Up to ten. With no wait SQS asks only some of its servers, so an empty answer then proves nothing. */
    async receive({ waitSeconds, visibilitySeconds }: { waitSeconds: number; visibilitySeconds: number }) {
      const input = {
        QueueUrl,
        MaxNumberOfMessages: 10,
        WaitTimeSeconds: waitSeconds,
        VisibilityTimeout: visibilitySeconds,
        MessageAttributeNames: ['All'],
        MessageSystemAttributeNames: ['All'],
      }
      const options = { timeoutMs: (waitSeconds + 5) * SECOND }
      const { Messages = [] } = await call<Sqs.ReceiveMessageResult>('sqs', 'ReceiveMessage', input, options)
      return Messages.map(receivedOf)
    },

    /** Approximate, and up to a minute behind. */
    async depth(): Promise<{ visible: number; inFlight: number }> {
      const counts = await attributes('ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible')
      return {
        visible: Number(counts.ApproximateNumberOfMessages ?? 0),
        inFlight: Number(counts.ApproximateNumberOfMessagesNotVisible ?? 0),
      }
    },

    /** Whether a body is within the queue's `MaximumMessageSize`. It asks SQS at most once. */
    async accepts(body: string): Promise<boolean> {
      const bytes = Buffer.byteLength(body)
      if (bytes <= LOWEST_SIZE_LIMIT) return true
      sizeLimit ??= attributes('MaximumMessageSize').then(({ MaximumMessageSize }) => Number(MaximumMessageSize))
      return bytes <= (await sizeLimit)
    },
  }
}

const REFUSED_CONTENT = /InvalidParameterValue|InvalidMessageContents|BatchRequestTooLong|Missing\w*Parameter/

/** Whether a send failed because of the message itself, so that it would fail again. */
export function isRefusedContent(error: unknown): error is AwsError {
  return error instanceof AwsError && REFUSED_CONTENT.test(error.name)
}

function receivedOf(message: Sqs.Message): Received {
  const { MessageId = '', ReceiptHandle = '', Body = '', Attributes = {}, MessageAttributes = {} } = message
  return {
    id: MessageId,
    body: Body,
    attributes: mapValues(MessageAttributes, ({ DataType = 'String', StringValue, BinaryValue }) =>
      DataType.startsWith('Binary') ? { DataType, BinaryValue } : { DataType, StringValue },
    ),
    sentAt: Number(Attributes.SentTimestamp),
    groupId: Attributes.MessageGroupId,
    sequence: Attributes.SequenceNumber,
    traceHeader: Attributes.AWSTraceHeader,
    receiptHandle: ReceiptHandle,
    receiveCount: Number(Attributes.ApproximateReceiveCount),
    movedFrom: Attributes.DeadLetterQueueSourceArn,
  }
}
