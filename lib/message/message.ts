import { createHash } from './hash.ts'

/** A message attribute, in the AWS SDK's shape. */
export interface Attribute {
  DataType: string
  StringValue?: string
  BinaryValue?: Uint8Array
}

export type Attributes = Record<string, Attribute>

/** What a producer sent. It comes back byte for byte. */
export interface Content {
  body: string
  attributes: Attributes
}

/** A message as first sent, whichever way it has come since. */
export interface Message extends Content {
  /** Its first SQS id, which is also its id as a letter. */
  id: string
  sentAt: number
  groupId?: string
  /** Its place in a FIFO queue: a decimal number too big for a double. */
  sequence?: string
  traceHeader?: string
}

/** What a team's code is shown of a message. */
export type SentMessage = Pick<Message, 'id' | 'body' | 'attributes'>

/** A copy, so that a team's code cannot change what is retried or dead-lettered. */
export function copyOf({ id, body, attributes }: Message): SentMessage {
  return { id, body, attributes: Object.keys(attributes).length > 0 ? structuredClone(attributes) : {} }
}

export const MAX_ATTRIBUTES = 10
export const MAX_MESSAGE_BYTES = 1_048_576

/** The size as SQS counts it. */
export function sizeOf({ body, attributes }: Content): number {
  let size = Buffer.byteLength(body)
  for (const [name, { DataType, StringValue = '', BinaryValue }] of Object.entries(attributes)) {
    size += Buffer.byteLength(name + DataType + StringValue) + (BinaryValue?.byteLength ?? 0)
  }
  return size
}

/** Equal for equal content, whatever the order of its attributes. */
export function digestOf({ body, attributes }: Content): string {
  const hash = createHash('sha256')
  for (const [name, { DataType, StringValue, BinaryValue }] of Object.entries(attributes).sort(byName)) {
    hash.update(JSON.stringify([name, DataType, StringValue ?? Buffer.from(BinaryValue ?? []).toString('base64')]))
  }
  return hash.update('\0').update(body).digest('base64url')
}

function byName([a]: [string, unknown], [b]: [string, unknown]): number {
  return a < b ? -1 : 1
}

export function mapValues<From, To>(object: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, map(value)]))
}

/** An attribute as JSON can hold it: a binary value is base64. */
export type StoredAttribute = Omit<Attribute, 'BinaryValue'> & { BinaryValue?: string }

/** A message as carriers and the archive hold it. */
export type StoredMessage = Omit<Message, 'attributes'> & { attributes: Record<string, StoredAttribute> }

export function toStored(message: Message): StoredMessage {
  const attributes = mapValues(message.attributes, ({ DataType, StringValue, BinaryValue }) =>
    BinaryValue ? { DataType, BinaryValue: Buffer.from(BinaryValue).toString('base64') } : { DataType, StringValue },
  )
  return { ...message, attributes }
}

export function fromStored(stored: StoredMessage): Message {
  return { ...stored, attributes: attributesFromStored(stored.attributes) }
}

/** The type says which value counts. Any other field, such as a reserved list, is left behind. */
export function attributesFromStored(stored: Record<string, StoredAttribute>): Attributes {
  return mapValues(stored, ({ DataType, StringValue, BinaryValue = '' }) =>
    DataType.startsWith('Binary')
      ? { DataType, BinaryValue: new Uint8Array(Buffer.from(BinaryValue, 'base64')) }
      : { DataType, StringValue },
  )
}
