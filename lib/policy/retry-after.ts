import { DAY, SECOND } from '../settings.ts'
import { field, header } from './inspect.ts'

/** A server's mistake must not delay a message for weeks. */
const MAX_RETRY_AFTER_MS = DAY

/** A reset time above this is a Unix time, and one below it is a number of seconds. */
const UNIX_TIME_FROM = 1e9

/** How long a response asked us to wait, if it did. */
export function retryAfterOf(error: object, now: number): number | undefined {
  const waits = [
    Number(header(error, 'retry-after-ms')),
    millisecondsUntil(header(error, 'retry-after'), now),
    numberAt(error, 'retryAfterInMs'),
    numberAt(error, 'retryAfter') * SECOND,
    numberAt(error, 'response.retryAfter') * SECOND,
    untilQuotaResets(error, now),
  ]
  const wait = waits.find((milliseconds) => milliseconds > 0)
  return wait && Math.min(Math.ceil(wait), MAX_RETRY_AFTER_MS)
}

/** GitHub answers 403, not 429, to a caller that is over its rate limit. */
export function isRateLimited(error: object): boolean {
  return header(error, 'retry-after') !== '' || isQuotaSpent(error)
}

function numberAt(error: object, path: string): number {
  const value = field(error, path)
  return typeof value === 'number' ? value : 0
}

function isQuotaSpent(error: object): boolean {
  return header(error, 'x-ratelimit-remaining') === '0'
}

function untilQuotaResets(error: object, now: number): number {
  const reset = isQuotaSpent(error) ? Number(header(error, 'x-ratelimit-reset')) : 0
  return reset * SECOND - (reset > UNIX_TIME_FROM ? now : 0)
}

function millisecondsUntil(retryAfter: string, now: number): number {
  if (/^\d+(\.\d+)?$/.test(retryAfter)) return Number(retryAfter) * SECOND
  // Date.parse finds a date in almost anything, and reads one without a zone (asctime) as local time.
  if (!/^[A-Z][a-z]{2}/.test(retryAfter)) return Number.NaN
  return Date.parse(retryAfter.endsWith('GMT') ? retryAfter : `${retryAfter} GMT`) - now
}
