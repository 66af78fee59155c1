// Anything can be thrown, so nothing here trusts a property to be there, or to be readable.

/** A code as the source writes it, or a pattern for a family of them. */
export type CodePattern = string | number | RegExp

/** One driver, wrapper or protocol, and which of its errors are temporary. */
export interface ErrorSource {
  name: string
  /**
   * The codes that this source put on an error, most specific first. None if another source threw it.
   * 1205 is a lock timeout in MySQL and a deadlock in SQL Server, so a number counts only once the driver is known.
   */
  codes(error: object): unknown[]
  locked?: CodePattern[]
  transient?: CodePattern[]
}

/** Where wrappers keep the error that they wrap. */
const WRAPPED_AT = [
  'cause',
  'parent', // Sequelize
  'original', // Sequelize
  'driverError', // TypeORM
  'originalError', // mssql
  'meta.driverAdapterError', // Prisma
  'detail', // Stripe
  'chainedError', // NATS
  'innerError',
]

/** Where they keep several: an AggregateError, and GraphQL's. */
const LISTED_AT = ['errors', 'response.errors']

/** On a fetch Response; on the errors of axios, got and ky; on those of the AWS SDK; on those of the AI SDK. */
const HEADERS_AT = ['headers', 'response.headers', '$response.headers', 'responseHeaders']

const MAX_DEPTH = 16
const MAX_ERRORS = 100

/** The value at a dotted path, or undefined where it cannot be read. */
export function field(value: unknown, path: string): unknown {
  try {
    // One classification reads some hundred fields, and nearly all are direct ones.
    if (!path.includes('.')) return Object(value)[path]
    return path.split('.').reduce((owner, name) => Object(owner)[name], value)
  } catch {
    return undefined
  }
}

/** The string at a path, or `''`. */
export function text(value: unknown, path: string): string {
  const found = field(value, path)
  return typeof found === 'string' ? found : ''
}

/** The first items of the list at a path. */
export function items(value: unknown, path: string): unknown[] {
  const list = field(value, path)
  const length = isObject(list) && field(list, 'length')
  if (typeof length !== 'number') return []
  return Array.from({ length: Math.min(length, MAX_ERRORS) }, (_, index) => field(list, `${index}`))
}

/** A header of the response that the error is about, or `''`. `name` is in lower case. */
export function header(error: object, name: string): string {
  return HEADERS_AT.map((path) => headerIn(field(error, path), name)).find(Boolean) ?? ''
}

/** Whether the error is about an HTTP response. */
export function hasHeaders(error: object): boolean {
  return HEADERS_AT.some((path) => isObject(field(error, path)))
}

function headerIn(headers: unknown, name: string): string {
  if (!isObject(headers)) return ''
  try {
    const get = field(headers, 'get')
    if (typeof get === 'function') return String(get.call(headers, name) ?? '').trim()
    const [, value] = Object.entries(headers).find(([key]) => key.toLowerCase() === name) ?? []
    return String(value ?? '').trim()
  } catch {
    return ''
  }
}

/** The error and all that it wraps, outermost first, each once. */
export function chainOf(error: unknown): object[] {
  const depths = new Map<object, number>(isObject(error) ? [[error, 0]] : [])
  // A Map's iterator also visits what is added on the way.
  for (const [outer, depth] of depths) {
    if (depth === MAX_DEPTH) break
    const wrapped = [
      ...WRAPPED_AT.map((path) => field(outer, path)),
      ...LISTED_AT.flatMap((path) => items(outer, path)),
    ]
    for (const inner of wrapped.filter(isObject)) {
      if (depths.size < MAX_ERRORS && !depths.has(inner)) depths.set(inner, depth + 1)
    }
  }
  return [...depths.keys()]
}

function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null
}
