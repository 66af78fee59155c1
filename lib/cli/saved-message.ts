import { createScanner } from 'jsonc-parser'
import { type Attributes, attributesFromStored, type Content, mapValues } from '../message/message.ts'
import { isFifo } from '../settings.ts'
import {
  BODY,
  doubtAbout,
  type Fields,
  fieldsOf,
  isObject,
  isSqsList,
  isSqsMessage,
  spellingOf,
  systemAttributesOf,
} from './saved-shape.ts'

/** A message that was saved with more than its body. */
export interface SavedMessage extends Content {
  /** The id that it had when it was saved. */
  savedId?: string
  groupId?: string
  traceHeader?: string
  /** It came from a FIFO queue. A group id alone does not say so: a standard queue takes one too. */
  fifo: boolean
}

const OR_BODIES = 'If each value in the file is itself a body, add --bodies.'

/** The saved messages that a JSON value lists or is, each still to be read. Nothing, if the value is a body. */
export function savedMessagesIn(value: unknown, text: string): (() => SavedMessage)[] | undefined {
  if (isSqsList(value)) return readList(value, () => text)
  if (isObject(value)) {
    if ('reprieve.export' in value) return [() => readExported(value)]
    if (isSqsMessage(value)) return [() => readMessage(value, () => text)]
    if (isEmptyList(value)) return []
    const [name, ...others] = Object.keys(value).filter((name) => isSqsList(value[name], name))
    if (name !== undefined && others.length === 0) return readList(value[name] as unknown[], () => memberOf(text, name))
  }
  const doubt = doubtAbout(value)
  if (doubt) throw new Error(`${doubt}. Pick out the messages or their bodies first, as jq can. ${OR_BODIES}`)
  return undefined
}

/** An SDK's answer has its metadata beside the list, and may have no list if it received nothing. */
function isEmptyList(value: Fields): boolean {
  const { responsemetadata, $metadata, ...rest } = fieldsOf(value)
  const size = Object.keys(rest).length
  if (size === 0) return isObject(responsemetadata ?? $metadata)
  const list = rest.records ?? rest.messages
  return Array.isArray(list) && list.length === 0 && size === 1
}

function readList(list: unknown[], textOfList: () => string): (() => SavedMessage)[] {
  let items: Snippet[] | undefined
  const textAt = (index: number) => {
    items ??= valuesIn({ text: textOfList(), line: 1 }, 1)
    return items[index]?.text ?? ''
  }
  return list.map((item, index) => () => readMessage(item, () => textAt(index)))
}

/** `textOfSaved` gives the message as the file has it. */
function readMessage(saved: unknown, textOfSaved: () => string): SavedMessage {
  if (!isObject(saved)) throw new Error('it is not an object, as the messages beside it are.')
  const bodyName = spellingOf(saved, BODY)
  const body = bodyName && saved[bodyName]
  if (!bodyName || body === undefined) {
    const names = Object.keys(saved)
      .slice(0, 12)
      .map((name) => JSON.stringify(name))
    throw new Error(
      `it has no body. Its fields are ${names.join(', ')}. Name its body "body", or remove it. ${OR_BODIES}`,
    )
  }
  const { messageid, id, messageattributes = {}, eventsourcearn, queueurl } = fieldsOf(saved)
  const { messagegroupid, awstraceheader, sequencenumber, messagededuplicationid } = systemAttributesOf(saved)
  return {
    savedId: textOf(messageid ?? id),
    // A test event often has the payload itself here, not a string that holds it.
    body: typeof body === 'string' ? body : memberOf(textOfSaved(), bodyName),
    attributes: attributesOf(messageattributes),
    groupId: textOf(messagegroupid),
    traceHeader: textOf(awstraceheader),
    fifo: isFifo(textOf(eventsourcearn ?? queueurl) ?? '') || Boolean(sequencenumber || messagededuplicationid),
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
    // Some tools keep only an attribute's value.
    const bare = { datatype: typeof attribute === 'number' ? 'Number' : 'String', stringvalue: attribute }
    const { datatype, stringvalue, binaryvalue }: Fields = isObject(attribute) ? fieldsOf(attribute) : bare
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

/** A piece of a file, as it was written. */
export interface Snippet {
  text: string
  line: number
}

/**
 * The values side by side in a snippet, or with `depth` 1 the items of the array that it is. Each keeps its own text,
 * because parsing would round a 64-bit number. Whether that text is JSON is the caller's to check.
 */
export function valuesIn({ text, line }: Snippet, depth: 0 | 1): Snippet[] {
  const values: Snippet[] = []
  const scanner = createScanner(text)
  let level = 0
  let start: { offset: number; line: number } | undefined
  while (scanner.getPosition() < text.length) {
    scanner.scan()
    const offset = scanner.getTokenOffset()
    const token = text.charAt(offset)
    if (' \t\r\n'.includes(token) || (token === ',' && level > 0)) continue
    if (level === depth) start = { offset, line: line + scanner.getTokenStartLine() }
    if ('[{'.includes(token)) level++
    if (']}'.includes(token)) level--
    if (start && level === depth)
      values.push({ text: text.slice(start.offset, scanner.getPosition()), line: start.line })
    if (level === depth) start = undefined
  }
  const unfinished = depth === 0 && start ? [{ text: text.slice(start.offset), line: start.line }] : []
  return [...values, ...unfinished]
}

/** One member of a JSON object, as it was written. As in JSON.parse, the last of that name counts. */
function memberOf(object: string, name: string): string {
  // Each member is three tokens: its name, a colon and its value.
  const tokens = valuesIn({ text: object, line: 1 }, 1)
  const at = tokens.findLastIndex(({ text }, index) => index % 3 === 0 && JSON.parse(text) === name)
  return tokens[at + 2]?.text ?? ''
}
