/** Finds the payload of a message whose consumer cannot say where it is. Subject, type, search and erasure all use this. */
import { insideEnvelope, isJsonText } from './envelopes.ts'
import { isHolder, parsed, readJson } from './json.ts'
import type { Content } from './message.ts'

export interface Unwrapped {
  /** Each level that is JSON, from the whole body to the payload. Empty if none is. */
  levels: unknown[]
  /** The body, and each text that was taken out of it. */
  texts: string[]
  /** The type that a framework's envelope names. */
  type?: string
  /** False if the payload is compressed or encrypted, or is kept in S3. */
  isReadable: boolean
}

/** What an envelope holds. `encoded` is base64. */
type Inside = { type?: unknown } & ({ value: unknown } | { json: string } | { encoded: string } | { inS3: true })

const MAX_LEVELS = 8
const BASE64 = /^[A-Za-z\d+/]+={0,2}$/
const BASE64URL = /^[\w-]+={0,2}$/
/** Encoders break their lines at 60 to 76 characters, and end the last one too. */
const LINE_BREAK = /(?<=\S{60})\r?\n|\r?\n$/g
/** Base64 that starts as gzip or zlib does, or is longer than any hash and is not hex. */
const HIDES_TEXT = /^(?:H4sI|e[JN][w-z0-9]).{20}|^(?![\da-fA-F]+$).{89}/
/** Shorter base64 holds too little to be a payload. */
export const MIN_ENCODED_LENGTH = 16
/** Anything shorter that does not decode to text is more likely a word than bytes. */
const MIN_BINARY_LENGTH = 24

/** Each returns what its envelope holds, or nothing if the value is not one. */
const FRAMEWORKS: Record<string, (value: Record<string, unknown>) => Inside | undefined> = {
  celery({ body, headers, properties }) {
    if (typeof body !== 'string' || Object(properties).body_encoding !== 'base64') return undefined
    const call = parsed(textIn(body) ?? '')
    return { encoded: body, type: Object(headers).task ?? Object(call).task }
  },
  // Celery calls a task with [args, kwargs, options]. Only the keyword arguments have names.
  celeryCall({ 0: args, 1: kwargs, 2: options, length }) {
    return length === 3 && Array.isArray(args) && 'callbacks' in Object(options) ? { value: kwargs } : undefined
  },
  massTransit({ messageType, message }) {
    const [urn] = Array.isArray(messageType) ? messageType : []
    return typeof urn === 'string' && message ? { value: message, type: urn.replace('urn:message:', '') } : undefined
  },
  nServiceBus({ Headers, Body, S3BodyKey }) {
    if (!Object.keys(Object(Headers)).some((name) => name.startsWith('NServiceBus.'))) return undefined
    const type = enclosedType(Headers)
    return S3BodyKey ? { inS3: true, type } : { encoded: typeof Body === 'string' ? Body : '', type }
  },
  extendedClient: ({ 0: kind }) =>
    typeof kind === 'string' && kind.endsWith('S3Pointer') ? { inS3: true } : undefined,
}

export function unwrap({ body, attributes }: Content): Unwrapped {
  const headers = attributes['NServiceBus.AmazonSQS.Headers']?.StringValue
  const found: Unwrapped = { levels: [], texts: [], type: headers && enclosedType(parsed(headers)), isReadable: true }
  let inside: Inside | undefined = { json: body }
  while (inside && found.levels.length < MAX_LEVELS) {
    if (typeof inside.type === 'string') found.type = inside.type
    const level = read(inside, found)
    if (level !== undefined) found.levels.push(level)
    inside = envelopeOf(level)
  }
  return found
}

function envelopeOf(level: unknown): Inside | undefined {
  if (isJsonText(level)) return { json: level }
  if (!isHolder(level)) return undefined
  return Object.values(FRAMEWORKS).reduce<Inside | undefined>(
    (inside, open) => inside ?? open(level),
    insideEnvelope(level),
  )
}

/** The JSON value that an envelope holds, if it holds one. Adds what it learns on the way to `found`. */
function read(inside: Inside, found: Unwrapped): unknown {
  if ('inS3' in inside) {
    found.isReadable = false
    return undefined
  }
  if ('encoded' in inside && inside.encoded !== undefined) {
    const json = textIn(inside.encoded)
    if (json !== undefined) return read({ json }, found)
    found.isReadable = false
    return undefined
  }
  if (!('json' in inside)) return 'value' in inside ? inside.value : undefined
  found.texts.push(inside.json)
  try {
    return readJson(inside.json, 'The payload')
  } catch {
    const encoded = inside.json.trim()
    return isBase64(encoded) ? read({ encoded }, found) : undefined
  }
}

export function isBase64(text: string): boolean {
  const joined = text.replace(LINE_BREAK, '')
  if (joined.length % 4 === 0 && BASE64.test(joined)) {
    return joined.length >= MIN_BINARY_LENGTH || textIn(joined) !== undefined
  }
  // Most ids are valid base64url, so its alphabet alone proves nothing.
  if (joined.length < MIN_ENCODED_LENGTH || !BASE64URL.test(joined)) return false
  return mayHideText(joined) || textIn(joined) !== undefined
}

/** False if it is more likely a hash or an id. */
export function mayHideText(base64: string): boolean {
  return HIDES_TEXT.test(base64.replace(LINE_BREAK, ''))
}

/** Nothing, if the bytes are not UTF-8. */
function textIn(base64: string): string | undefined {
  const bytes = Buffer.from(base64, 'base64')
  const text = bytes.toString()
  return bytes.equals(Buffer.from(text)) ? text : undefined
}

/** NServiceBus lists each type with its assembly: "Billing.Invoiced, Billing, Version=1.0.0.0". */
function enclosedType(headers: unknown): string | undefined {
  const types = Object(headers)['NServiceBus.EnclosedMessageTypes']
  return typeof types === 'string' ? types.split(/[,;]/)[0] : undefined
}
