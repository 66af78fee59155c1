import type { Message } from '@aws-sdk/client-sqs'
import type { SQSEvent, SQSRecord } from 'aws-lambda'
import { mapValues } from '../message/message.ts'
import { MAX_PAYLOAD_BYTES } from './aws/lambda.ts'

/** A received message, as Lambda shows it to a function. */
export function recordOf(message: Message, queueArn: string): SQSRecord {
  const { MessageId = '', ReceiptHandle = '', Body = '', MD5OfBody = '', MD5OfMessageAttributes } = message
  return {
    messageId: MessageId,
    receiptHandle: ReceiptHandle,
    body: Body,
    attributes: {
      ApproximateReceiveCount: '1',
      SentTimestamp: '',
      SenderId: '',
      ApproximateFirstReceiveTimestamp: '',
      ...message.Attributes,
    },
    messageAttributes: mapValues(message.MessageAttributes ?? {}, ({ DataType = '', StringValue, BinaryValue }) => ({
      ...(BinaryValue ? { binaryValue: Buffer.from(BinaryValue).toString('base64') } : { stringValue: StringValue }),
      stringListValues: [],
      binaryListValues: [],
      dataType: DataType,
    })),
    md5OfBody: MD5OfBody,
    ...(MD5OfMessageAttributes && { md5OfMessageAttributes: MD5OfMessageAttributes }),
    eventSource: 'aws:sqs',
    eventSourceARN: queueArn,
    awsRegion: queueArn.split(':')[3] ?? '',
  }
}

/** With the comma that follows it in an event. */
export function bytesOf(record: SQSRecord): number {
  return Buffer.byteLength(JSON.stringify(record)) + 1
}

/** One event, or several where Lambda's limit on a payload cuts the batch. */
export function eventsOf(records: SQSRecord[]): SQSEvent[] {
  const events: SQSEvent[] = []
  let room = 0
  for (const record of records) {
    const bytes = bytesOf(record)
    if (bytes > room) {
      events.push({ Records: [] })
      room = MAX_PAYLOAD_BYTES - '{"Records":[]}'.length
    }
    events.at(-1)?.Records.push(record)
    room -= bytes
  }
  return events
}

/** The records that Lambda deletes, given what the function returned. A function error deletes none. */
export function acknowledgedBy(response: unknown, { Records }: SQSEvent): SQSRecord[] {
  const failures: unknown = Object(response).batchItemFailures ?? []
  if (!Array.isArray(failures)) return []
  const failed = new Set(failures.map((failure) => failure?.itemIdentifier))
  const succeeded = Records.filter(({ messageId }) => !failed.has(messageId))
  const namesOnlyItsOwn = succeeded.length + failed.size === Records.length
  return namesOnlyItsOwn ? succeeded : []
}
