import { type Attributes, attributesFromStored, type Content, mapValues } from '../message/message.ts'
import { isFifo } from '../settings.ts'
import { memberOf, type Snippet, valuesIn } from './json-text.ts'

/** A message that was saved with more than its body. */
export interface SavedMessage extends Content {
  /** The id that it had when it was saved. */
  savedId?: string
  groupId?: string
  traceHeader?: string
  /** It came from a FIFO queue. A group id alone does not say so: a standard queue takes one too. */
  fifo: boolean
}

type Fields = Record<string, unknown>

/** The saved messages that a JSON value lists or is, each still to be read. Nothing, if the value is a body. */
export function savedMessagesIn(value: unknown, text: string): (() => SavedMessage)[] | undefined {
  if (!isObject(value)) return undefined
  if ('reprieve.export' in value) return [() => readExported(value)]
  if (isSqsMessage(value)) return [() => readMessage(value, () => text)]

  const listName = Object.keys(value).find((name) => /^(records|messages)$/i.test(name)) ?? ''
  const list = value[listName]
  if (!Array.isArray(list)) return undefined
  const isEmptyList = list.length === 0 && Object.keys(value).length === 1
  if (!isEmptyList && !list.some((item) => isObject(item) && isSqsMessage(item, listName))) return undefined
  let items: Snippet[] | undefined
  const textAt = (index: number) => {
    items ??= valuesIn({ text: memberOf(text, listName), line: 1 }, 1)
    return items[index]?.text ?? ''
  }
  return list.map((item, index) => () => readMessage(item, () => textAt(index)))
}

/** Lambda, the AWS CLI, Java and .NET use the same names, each in its own letter case. Java writes absent ones as null. */
function lowerCased(fields: Fields): Fields {
  const present = Object.entries(fields).filter(([, value]) => value !== null)
  return Object.fromEntries(present.map(([name, value]) => [name.toLowerCase(), value]))
}

/** Tells a saved message from a body that happens to have a field called `body`. */
function isSqsMessage(saved: Fields, listName?: string): boolean {
  const fields = lowerCased(saved)
  // S3, SNS and DynamoDB events have `Records` too, and those are bodies.
  if ('eventsource' in fields) return fields.eventsource === 'aws:sqs'
  if ('receipthandle' in fields || 'md5ofbody' in fields) return true
  if (listName === 'Records' || listName === 'Messages') return 'body' in fields || 'messageid' in fields
  return listName === 'records' && 'body' in fields && 'messageid' in fields
}

/** `textOfSaved` gives the message as the file has it. */
function readMessage(saved: unknown, textOfSaved: () => string): SavedMessage {
  if (!isObject(saved)) throw new Error('it is not an object, as the messages beside it are.')
  const { messageid, body, messageattributes = {}, attributes, eventsourcearn } = lowerCased(saved)
  if (body === undefined) {
    throw new Error('it has no body, and SQS carries no message without one. Give it one, or remove it.')
  }
  const bodyName = Object.keys(saved).find((name) => name.toLowerCase() === 'body') ?? ''
  const system = Object(attributes)
  return {
    savedId: textOf(messageid),
    // A test event often has the payload itself here, not a string that holds it.
    body: typeof body === 'string' ? body : memberOf(textOfSaved(), bodyName),
    attributes: attributesOf(messageattributes),
    groupId: textOf(system.MessageGroupId),
    traceHeader: textOf(system.AWSTraceHeader),
    fifo: isFifo(textOf(eventsourcearn) ?? '') || Boolean(system.SequenceNumber || system.MessageDeduplicationId),
  }
}

/** A line of `reprieve export`. */
function readExported({ id, body, attributes, groupId, sequence, traceHeader }: Fields): SavedMessage {
  const system = { MessageGroupId: groupId, SequenceNumber: sequence, AWSTraceHeader: traceHeader }
  const saved = { messageId: id, body, messageAttributes: attributes, attributes: system }
  return readMessage(saved, () => JSON.stringify(saved))
}

function attributesOf(saved: unknown): Attributes {
  if (!isObject(saved)) throw new Error('its message attributes are not an object.')
  const stored = mapValues(saved, (attribute) => {
    const { datatype, stringvalue, binaryvalue } = lowerCased(Object(attribute))
    return {
      DataType: textOf(datatype) ?? 'String',
      StringValue: textOf(stringvalue),
      BinaryValue: textOf(binaryvalue),
    }
  })
  return attributesFromStored(stored)
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined
}

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}
