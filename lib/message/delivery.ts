import type { SQSRecord } from 'aws-lambda'
import { attributesFromStored, type Message, mapValues, toStored } from './message.ts'

/** One arrival from SQS. Its id and content are those of the SQS message, which may be a carrier. */
export interface Delivery extends Message {
  receiptHandle: string
  receiveCount: number
}

/** Lenient, because AWS's records have nulls and gaps where its types promise none. */
export function deliveryOf(record: SQSRecord, now: number): Delivery {
  const system: Partial<SQSRecord['attributes']> = record.attributes ?? {}
  const attributes = mapValues(record.messageAttributes ?? {}, ({ dataType, stringValue, binaryValue }) => ({
    DataType: dataType ?? 'String',
    StringValue: stringValue ?? undefined,
    BinaryValue: binaryValue ?? undefined,
  }))
  return {
    id: record.messageId,
    body: record.body ?? '',
    attributes: attributesFromStored(attributes),
    sentAt: Number(system.SentTimestamp) || now,
    groupId: system.MessageGroupId ?? undefined,
    sequence: system.SequenceNumber ?? undefined,
    traceHeader: system.AWSTraceHeader ?? undefined,
    receiptHandle: record.receiptHandle,
    receiveCount: Number(system.ApproximateReceiveCount) || 1,
  }
}

/** The record as it would be if it held this message, whatever a carrier or a middleware has put in its place. */
export function withContent(record: SQSRecord, message: Message): SQSRecord {
  const { body, attributes } = toStored(message)
  const messageAttributes = mapValues(attributes, ({ DataType, StringValue, BinaryValue }) => ({
    dataType: DataType,
    stringValue: StringValue,
    binaryValue: BinaryValue,
  }))
  return { ...record, body, messageAttributes }
}

/** The message of a delivery that is not a carrier. */
export function messageOf({ id, body, attributes, sentAt, groupId, sequence, traceHeader }: Delivery): Message {
  return { id, body, attributes, sentAt, groupId, sequence, traceHeader }
}

/** How a delivery ends. `held` and `postponed` leave it on the queue, and the rest acknowledge it. */
export type Status =
  | 'done'
  | 'duplicate'
  | 'stale'
  | 'ignored'
  | 'held'
  | 'scheduled'
  | 'parked'
  | 'blocked'
  | 'postponed'
  | 'dead'
  | 'discarded'

/** What logs and hooks are told. A deferred message is `deferred` wherever it waits. */
export type ShownStatus = Status | 'deferred'
