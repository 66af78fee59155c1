import { InvalidMessageError } from './invalid.ts'

/** Schemas and the hash recurse, and would overflow the stack some thousands of levels down. */
export const MAX_NESTING = 256

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g
/**
 * Spares most bodies a look at each token. JavaScript writes a number back as it came, unless it is -0, has over 15
 * digits or an exponent, ends its fraction in 0, or is under a millionth. A match inside a string only costs time,
 * which the Z spares a timestamp.
 */
const MAY_BE_ODD = /[:,[]\s*(?=[-\d])(?:-0(?!\.)|-?(?:[\d.]{16}|[\d.]+[eE]|\d+\.\d*0(?![\dZ])|0\.0{6}))/
const NUMBER = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i

type Holder = Record<string, unknown>

/** How a number was written, where JavaScript would write it otherwise: by its object or array, then by its key. */
const spellings = new WeakMap<object, Map<string, string>>()

/**
 * `JSON.parse`, except that an integer that JavaScript would round becomes a bigint. Each of those is also added to
 * `exact`. `what` names the text in errors.
 */
export function readJson(text: string, what: string, exact: bigint[] = []): unknown {
  const json = text.startsWith('\ufeff') ? text.slice(1) : text
  const root = { value: parse(json, what) }
  if (isNestedDeeper(root.value, MAX_NESTING)) {
    throw new InvalidMessageError('TOO_DEEP', `${what} is nested more than ${MAX_NESTING} levels deep.`)
  }
  const mayBeOdd = typeof root.value === 'number' || MAY_BE_ODD.test(json)
  const quoted = mayBeOdd ? json.replace(STRING_OR_NUMBER, quoteIfOdd) : json
  if (quoted !== json) restoreNumbers(root, { value: JSON.parse(quoted) }, exact)
  return root.value
}

function parse(json: string, what: string): unknown {
  try {
    return JSON.parse(json)
  } catch (error) {
    // The parser's own message quotes the payload.
    const position = /at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(String(error))?.[1]
    const place = position === undefined ? '' : ` (see character ${Number(position) + 1})`
    throw new InvalidMessageError('NOT_JSON', `${what} is not JSON${place}.`, { cause: error })
  }
}

function isNestedDeeper(value: unknown, levels: number): boolean {
  if (!isHolder(value)) return false
  if (levels === 0) return true
  if (Array.isArray(value)) return value.some((member) => isNestedDeeper(member, levels - 1))
  for (const key in value) {
    if (isNestedDeeper(value[key], levels - 1)) return true
  }
  return false
}

/** A number is odd if JavaScript would write it otherwise, or round it. */
function quoteIfOdd(token: string): string {
  if (token.startsWith('"')) return token
  return String(Number(token)) !== token || roundedInteger(token) !== undefined ? `"${token}"` : token
}

/** The integer that a number stands for, if JavaScript would round it. */
function roundedInteger(written: string): bigint | undefined {
  const number = Number(written)
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return undefined
  if (/e/i.test(written) && isPrintedFloat(written, number)) return undefined
  const integer = integerOf(written)
  const survives = String(number) === String(integer) && BigInt(number) === integer
  return survives ? undefined : integer
}

/** Whether this is how the float itself prints, to as many digits. */
function isPrintedFloat(written: string, number: number): boolean {
  if (!Number.isFinite(number)) return true
  const digits = Math.min(written.replace(/e.*|\D/gi, '').length, 100)
  return [String(number), number.toPrecision(digits)].some((print) => integerOf(print) === integerOf(written))
}

function integerOf(written: string): bigint | undefined {
  const [, whole = '', fraction = '', exponent = 0] = NUMBER.exec(written) ?? []
  const point = whole.length + Number(exponent)
  const digits = (whole + fraction).padEnd(point, '0')
  return /[1-9]/.test(digits.slice(point)) ? undefined : BigInt(digits.slice(0, point))
}

/** `written` is the same tree, with each odd number as a string. */
function restoreNumbers(parsed: Holder, written: Holder, exact: bigint[]): void {
  for (const [key, value] of Object.entries(parsed)) {
    const spelling = written[key]
    if (isHolder(value) && isHolder(spelling)) restoreNumbers(value, spelling, exact)
    if (typeof value !== 'number' || typeof spelling !== 'string') continue
    spellings.set(parsed, (spellings.get(parsed) ?? new Map()).set(key, spelling))
    const integer = roundedInteger(spelling)
    if (integer) {
      parsed[key] = integer
      exact.push(integer)
    }
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return isHolder(value) && !Array.isArray(value)
}

export function isHolder(value: unknown): value is Holder {
  return typeof value === 'object' && value !== null
}

export function spellingsIn(holder: object): Map<string, string> | undefined {
  return spellings.get(holder)
}

/** Nothing, if the text is not JSON. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export function isJson(text: string): boolean {
  return parsed(text) !== undefined
}
