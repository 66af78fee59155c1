/** Searches what messages hold. No index has that, so each is read. */

import { isUtf8 } from 'node:buffer'
import type { Message } from '../../message/message.ts'
import { readIfArchived } from '../../store/archive.ts'
import type { ListedRow } from '../../store/waiting.ts'
import type { OperatorContext } from '../context.ts'
import { type Filter, wantedInBody } from './filter.ts'
import { readWaiting } from './waiting.ts'

/** `unread`: the text was not found, but some of the message could not be read, so it may be there. */
export type BodyMatch = 'found' | 'absent' | 'unread'

/** JSON may be written inside a JSON string, as SNS does, and that again inside another. */
const MAX_NESTING = 3
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g
/** Base64 that is the whole body, an SNS envelope's message or a CloudEvent's data. */
const BASE64_PAYLOAD = /(?:^\s*|"(?:Message|data_base64)"\s*:\s*")([A-Za-z\d+/]{22,}={0,2})(?:"|\s*$)/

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
  const edits = new Set(row.letter.history.flatMap(({ edit }) => edit ?? []))
  return Promise.all([
    row.standIn ? readWaiting(context, row) : readIfArchived(context, row),
    ...[...edits].map((edit) => readIfArchived(context, row, edit)),
  ])
}

/** `isWhole` is false if there is no message, or if its payload is not text, as when it is compressed or encrypted. */
function contentsOf(message: Message | undefined): { texts: string[]; isWhole: boolean } {
  if (!message) return { texts: [], isWhole: false }
  const bodies = withUnescaped(message.body)
  const payloads = bodies.flatMap(base64PayloadIn)
  const attributes = Object.values(message.attributes).map(
    ({ StringValue, BinaryValue = [] }) => StringValue ?? Buffer.from(BinaryValue).toString(),
  )
  const others = [...payloads.map(String), ...attributes, message.groupId ?? '']
  return { texts: [...bodies, ...others.flatMap(withUnescaped)], isWhole: payloads.every((bytes) => isUtf8(bytes)) }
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

function base64PayloadIn(body: string): Buffer[] {
  const base64 = BASE64_PAYLOAD.exec(body)?.[1]
  return base64 && base64.length % 4 === 0 ? [Buffer.from(base64, 'base64')] : []
}

/** Makes case not matter, nor whether an accent is part of its letter or follows it. */
function folded(text: string): string {
  return text.toLowerCase().normalize()
}
