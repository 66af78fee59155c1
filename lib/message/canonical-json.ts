/** One text, and so one hash, for one content, whatever its key order and white space. */
import { createHash } from './hash.ts'
import { isHolder, MAX_NESTING, spellingsIn } from './json.ts'

/** Numbers are as `readJson` found them written. */
export function canonicalJson(value: unknown): string {
  const chunks: string[] = []
  write(value, 'as-written', (chunk) => chunks.push(chunk))
  return chunks.join('')
}

/** The hash of `canonicalJson`. The first release stored these, so it must never change. */
export function payloadHashOf(value: unknown): string | undefined {
  return hashOf(value, 'as-written')
}

/**
 * The same, except that a number has one spelling. Nothing, if the value holds anything but plain data, Dates and
 * bigints: a Map or an instance of a class may differ in ways that cannot be seen.
 */
export function eventHashOf(value: unknown): string | undefined {
  return hashOf(value, 'plain')
}

/** True only if `eventHashOf(event)` would equal `payloadHashOf(payload)`. Comparing costs far less than hashing. */
export function hashesAlike(event: unknown, payload: unknown): boolean {
  if (!isHolder(payload)) return event === payload && isJsonScalar(payload)
  if (!isHolder(event) || spellingsIn(payload)) return false
  if (Array.isArray(payload)) {
    const isAsLong = Array.isArray(event) && event.length === payload.length
    return isAsLong && payload.every((member, index) => hashesAlike(event[index], member))
  }
  if (!isPlainObject(payload) || !isPlainObject(event)) return false
  const keys = Object.keys(payload)
  for (const key of keys) {
    if (!hashesAlike(event[key], payload[key])) return false
  }
  return keys.length === Object.keys(event).length
}

type Style = 'as-written' | 'plain'

function hashOf(value: unknown, style: Style): string | undefined {
  const hash = createHash('sha256')
  return write(value, style, (chunk) => hash.update(chunk)) ? hash.digest('base64url') : undefined
}

/** Building a whole megabyte from small strings costs twice the time, most of it in the garbage collector. */
const CHUNK_LENGTH = 8192
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON escapes them
const NEEDS_ESCAPE = /["\\\x00-\x1f\ud800-\udfff]/

/** False if the style is `plain` and the value is not. */
function write(root: unknown, style: Style, emit: (chunk: string) => unknown): boolean {
  const isPlain = style === 'plain'
  const layouts: Layouts = new Map()
  let text = ''

  function writeValue(value: unknown, depth: number, spelling?: string): boolean {
    if (text.length > CHUNK_LENGTH) {
      emit(text)
      text = ''
    }
    if (!isHolder(value) || value instanceof Date) {
      text += spelling ?? scalarText(value, isPlain)
      return !isPlain || (typeof value !== 'function' && typeof value !== 'symbol')
    }
    if (isPlain && (depth > MAX_NESTING || !(Array.isArray(value) || isPlainObject(value)))) return false
    const spellings = isPlain ? undefined : spellingsIn(value)
    if (Array.isArray(value)) {
      text += '['
      for (let index = 0; index < value.length; index++) {
        if (index > 0) text += ','
        if (!writeValue(value[index], depth + 1, spellings?.get(String(index)))) return false
      }
      text += ']'
      return true
    }
    text += '{'
    let isFirst = true
    for (const { key, asFirst, asLater } of membersOf(value, layouts)) {
      const member = value[key]
      if (isPlain && member === undefined) continue
      text += isFirst ? asFirst : asLater
      isFirst = false
      if (!writeValue(member, depth + 1, spellings?.get(key))) return false
    }
    text += '}'
    return true
  }

  const written = writeValue(root, 0)
  emit(text)
  return written
}

function scalarText(value: unknown, isPlain: boolean): string {
  if (typeof value === 'string') return NEEDS_ESCAPE.test(value) ? JSON.stringify(value) : `"${value}"`
  if (value instanceof Date) return isPlain ? `Date(${value.getTime()})` : JSON.stringify(value)
  return isPlain || isJsonScalar(value) || typeof value === 'bigint' ? String(value) : 'null'
}

/** The latest object's keys, by the first of them. A large body is many objects alike, whose keys need one sorting. */
type Layouts = Map<string | undefined, { keys: string[]; members: { key: string; asFirst: string; asLater: string }[] }>

function membersOf(holder: object, layouts: Layouts) {
  const keys = Object.keys(holder)
  const known = layouts.get(keys[0])
  if (known?.keys.length === keys.length && known.keys.every((key, index) => key === keys[index])) return known.members
  const members = keys.toSorted().map((key) => {
    const opening = `${JSON.stringify(key)}:`
    return { key, asFirst: opening, asLater: `,${opening}` }
  })
  layouts.set(keys[0], { keys, members })
  return members
}

function isJsonScalar(value: unknown): boolean {
  return typeof value === 'string' || Number.isFinite(value) || typeof value === 'boolean' || value === null
}

/** A test runner's sandbox has its own `Object.prototype`. */
function isPlainObject(value: object): boolean {
  const prototype = Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null
}
