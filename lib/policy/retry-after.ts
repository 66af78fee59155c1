import { DAY, SECOND } from '../settings.ts'
import { field } from './inspect.ts'

/** On a fetch Response; on the errors of axios, got and ky; on those of the AWS SDK. */
const HEADERS_AT = ['headers', 'response.headers', '$response.headers']

/** A server's mistake must not delay a message for weeks. */
const MAX_RETRY_AFTER_MS = DAY

/** How long a response asked us to wait, if it did. */
export function retryAfterOf(error: object, now: number): number | undefined {
  const header = HEADERS_AT.map((path) => headerIn(field(error, path))).find(Boolean)
  const milliseconds = header ? millisecondsUntil(header, now) : Number.NaN
  return milliseconds > 0 ? Math.min(milliseconds, MAX_RETRY_AFTER_MS) : undefined
}

function headerIn(headers: unknown): string | undefined {
  const get = field(headers, 'get')
  try {
    const value =
      typeof get === 'function'
        ? get.call(headers, 'retry-after')
        : (field(headers, 'retry-after') ?? field(headers, 'Retry-After'))
    return String(value ?? '').trim()
  } catch {
    return undefined
  }
}

function millisecondsUntil(header: string, now: number): number {
  if (/^\d+(\.\d+)?$/.test(header)) return Math.ceil(Number(header) * SECOND)
  // Date.parse finds a date in almost anything, and reads one without a zone (asctime) as local time.
  if (!/^[A-Z][a-z]{2}/.test(header)) return Number.NaN
  return Date.parse(header.endsWith('GMT') ? header : `${header} GMT`) - now
}
