import { FAILURE_CLASSES, type FailureClass } from './classes.ts'
import { CLIENT_ERRORS, isMarkedRetryable } from './client-errors.ts'
import { DATABASE_ERRORS } from './database-errors.ts'
import { declaredClass } from './errors.ts'
import { type CodePattern, chainOf, type ErrorSource, field, text } from './inspect.ts'
import {
  apiCodeOf,
  grpcStatusOf,
  httpStatusOf,
  NETWORK_ERRORS,
  retryAfterOf,
  slackCodeOf,
  smtpStatusOf,
  soapRefusalOf,
} from './network-errors.ts'
import { signOf } from './signs.ts'

export interface Classification {
  class: FailureClass
  /** The driver's or the protocol's code, such as `55P03` or `HTTP_429`. Never free text. */
  code?: string
  retryAfterMs?: number
  /** No table knows the error, so its class comes from a general sign. */
  guessed?: true
}

const ERROR_SOURCES = [...DATABASE_ERRORS, ...NETWORK_ERRORS]

/** The classes that a handler may throw. `invalid` comes only from the parse step, and `crashed` from a dead process. */
const DECLARABLE: unknown[] = FAILURE_CLASSES.filter((name) => !['invalid', 'unknown', 'crashed'].includes(name))

/** The class of what a handler threw. It never throws, whatever that was. */
export function classify(error: unknown, now: number): Classification {
  const chain = chainOf(error)
  const declared = chain.find((link) => DECLARABLE.includes(declaredClass(link)))
  const known = chain.flatMap((link) => recognise(link, ERROR_SOURCES))
  // A wrapper may turn a lock error into a timeout or an HTTP 500. The lock is the real cause.
  const found = known.find((match) => match.class === 'locked') ?? known[0] ?? byShape(chain)

  const code = withApiCode([found?.code, ...chain.flatMap(codesOf)].find(isCode), chain)
  const retryAfterMs = [field(declared, 'retryAfterMs'), ...chain.map((link) => retryAfterOf(link, now))].find(isWait)
  return {
    class: declaredClass(declared) ?? found?.class ?? 'unknown',
    ...(code !== undefined && { code }),
    ...(retryAfterMs !== undefined && { retryAfterMs }),
    ...(found?.guessed && { guessed: true }),
  }
}

/** For an error with no known code anywhere in its chain. */
function byShape(chain: object[]): Classification | undefined {
  const [found] = chain.flatMap((link) => recognise(link, CLIENT_ERRORS))
  return found ?? bySign(chain) ?? (chain.some(isMarkedRetryable) ? { class: 'transient' } : undefined)
}

function bySign(chain: object[]): Classification | undefined {
  const wasRefused = chain.some((link) => httpStatusOf(link) ?? soapRefusalOf(link))
  const [found] = chain.flatMap((link) => signOf(link, wasRefused) ?? [])
  return found && { class: found.sign === 'LOCK' ? 'locked' : 'transient', code: found.code, guessed: true }
}

function recognise(error: object, sources: ErrorSource[]): Classification[] {
  return sources.flatMap(({ codes, locked = [], transient = [] }) =>
    codes(error).flatMap((code): Classification[] => {
      if (matches(locked, code)) return [{ class: 'locked', code: `${code}` }]
      return matches(transient, code) ? [{ class: 'transient', code: `${code}` }] : []
    }),
  )
}

function matches(patterns: CodePattern[], code: unknown): boolean {
  return patterns.some((pattern) =>
    pattern instanceof RegExp ? typeof code === 'string' && pattern.test(code) : pattern === code,
  )
}

/** An error that no table knows still has a code that the operator can look up. */
function codesOf(error: object): unknown[] {
  // The AWS SDK's name says more than its status, and the status more than axios's ERR_BAD_REQUEST.
  return [
    field(error, '$fault') && text(error, 'name'),
    soapRefusalOf(error),
    httpStatusOf(error),
    smtpStatusOf(error),
    grpcStatusOf(error),
    slackCodeOf(error),
    text(error, 'code'),
    text(error, 'errorCode'),
  ]
}

/** Letters are grouped by code, and one HTTP status covers many causes. */
function withApiCode(code: string | undefined, chain: object[]): string | undefined {
  const answered = code && chain.find((link) => httpStatusOf(link) === code)
  const apiCode = answered && apiCodeOf(answered)
  return apiCode ? `${code}.${apiCode}` : code
}

// Codes go into logs and message attributes, so one that may be free text is left out.
function isCode(value: unknown): value is string {
  return typeof value === 'string' && /^[\w$.-]{1,64}$/.test(value)
}

function isWait(value: unknown): value is number {
  return typeof value === 'number' && value > 0
}
