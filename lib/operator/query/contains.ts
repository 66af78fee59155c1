/** Searches what messages hold. No index has that, so each is read. */

import querystring from 'node:querystring'
import { isJsonText } from '../../message/envelopes.ts'
import { isHolder } from '../../message/json.ts'
import type { Message } from '../../message/message.ts'
import { isBase64, MIN_ENCODED_LENGTH, mayHideText, unwrap } from '../../message/unwrap.ts'
import { readIfArchived } from '../../store/archive.ts'
import { editsOf } from '../../store/filing.ts'
import type { ListedRow } from '../../store/waiting.ts'
import type { OperatorContext } from '../context.ts'
import { type Filter, wantedInBody } from './filter.ts'
import { readWaiting } from './waiting.ts'

/** `unread`: the text was not found, but some of the message could not be read, so it may be there. */
export type BodyMatch = 'found' | 'absent' | 'unread'

/** JSON may be written inside a JSON string, as SNS does, and that again inside another. */
const MAX_NESTING = 3
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g
const PERCENT_ENCODED = /%[\da-f]{2}/i

/** Looks for the filter's texts in the message as it was sent, and in its fixes. */
export async function searchBody(context: OperatorContext, row: ListedRow, filter: Filter): Promise<BodyMatch> {
  const wanted = wantedInBody(filter).map(folded)
  if (wanted.length === 0) return 'found'
  const contents = (await readVersions(context, row)).map(contentsOf)
  const texts = [...contents.flatMap(({ texts }) => texts), ...(filter.erasable ? errorTextsOf(row) : [])].map(folded)
  if (wanted.every((each) => texts.some((text) => text.includes(each)))) return 'found'
  return contents.every(({ isWhole }) => isWhole) ? 'absent' : 'unread'
}

/** The original, then each fix. One that is held on its queue, or gone from the archive, is undefined. */
function readVersions(context: OperatorContext, row: ListedRow): Promise<(Message | undefined)[]> {
  return Promise.all([
    row.standIn ? readWaiting(context, row) : readIfArchived(context, row),
    ...editsOf(row).map((edit) => readIfArchived(context, row, edit)),
  ])
}

interface Contents {
  texts: string[]
  /** False if there is no message, or if some of it is not text, as when it is compressed or encrypted. */
  isWhole: boolean
}

function contentsOf(message: Message | undefined): Contents {
  if (!message) return { texts: [], isWhole: false }
  const { texts, isWhole } = decoded(message.body)
  const attributes = Object.values(message.attributes).map(
    ({ StringValue, BinaryValue = [] }) => StringValue ?? Buffer.from(BinaryValue).toString(),
  )
  return {
    texts: [...texts, ...attributes, message.groupId ?? ''].flatMap(withUnescaped).flatMap(withPercentDecoded),
    isWhole,
  }
}

/** A team's own wrapper may hold the real payload in any field, so each field that is encoded is unwrapped in turn. */
function decoded(body: string): Contents {
  const { levels, texts, isReadable } = unwrap({ body, attributes: {} })
  const fields = encodedFieldsIn(levels.at(-1)).map((field) => ({ field, ...decoded(field) }))
  return {
    texts: [...texts, ...fields.flatMap((each) => each.texts.slice(1))],
    isWhole: isReadable && fields.every(({ field, isWhole }) => isWhole || isHashOrId(field)),
  }
}

function isHashOrId(field: string): boolean {
  return isBase64(field) && !mayHideText(field)
}

function encodedFieldsIn(value: unknown): string[] {
  if (isHolder(value)) return Object.values(value).flatMap(encodedFieldsIn)
  return typeof value === 'string' && value.length >= MIN_ENCODED_LENGTH && (isJsonText(value) || isBase64(value))
    ? [value]
    : []
}

/** An error may name someone whom the message does not, so an erasure searches these too. */
function errorTextsOf({ cause, history }: ListedRow): string[] {
  const errors = [cause.error, cause.fallbackError].flatMap((error) => (error ? [error.message, error.code] : []))
  return [cause.subject, ...errors, ...history.map(({ error }) => error)].filter((text) => text !== undefined)
}

/** The text, then the text with each level of JSON's escapes undone. .NET writes the plus of an address as `\u002B`. */
function withUnescaped(text: string): string[] {
  const levels = [text]
  let last = text
  while (levels.length <= MAX_NESTING && last.includes('\\')) {
    last = last.replace(ESCAPE, (sequence) => JSON.parse(`"${sequence}"`))
    levels.push(last)
  }
  return levels
}

/** A plus is itself in a URL's path, and a space in a form. */
function withPercentDecoded(text: string): string[] {
  if (!PERCENT_ENCODED.test(text)) return [text]
  return [text, querystring.unescape(text), querystring.unescape(text.replaceAll('+', ' '))]
}

/** Makes case not matter, nor whether an accent is part of its letter or follows it. */
function folded(text: string): string {
  return text.toLowerCase().normalize()
}
