import { DEEPEST_NESTING, isHolder } from './json.ts'

/**
 * One text for one value, whatever the order of its keys or the spelling of its numbers. Nothing, if the value holds
 * anything but plain data, Dates and bigints: a Map or an instance of a class may differ in ways that cannot be seen.
 */
export function plainTextOf(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'string') return JSON.stringify(value)
  if (typeof value === 'function' || typeof value === 'symbol') return undefined
  if (!isHolder(value)) return String(value)
  if (value instanceof Date) return `Date(${value.getTime()})`
  const isArray = Array.isArray(value)
  if (depth > DEEPEST_NESTING || !(isArray || isPlainObject(value))) return undefined
  let text = isArray ? '[' : '{'
  for (const key of isArray ? value.keys() : Object.keys(value).sort()) {
    const member: unknown = value[key]
    if (member === undefined && !isArray) continue
    const written = plainTextOf(member, depth + 1)
    if (written === undefined) return undefined
    text += isArray ? `${written},` : `${JSON.stringify(key)}:${written},`
  }
  return text + (isArray ? ']' : '}')
}

/** `Object.prototype` is not compared, because a test runner's sandbox has its own. */
function isPlainObject(value: object): boolean {
  const prototype = Object.getPrototypeOf(value)
  return prototype === null || Object.getPrototypeOf(prototype) === null
}
