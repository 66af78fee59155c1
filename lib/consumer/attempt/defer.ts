/** A handler's "not now": the attempt ends, and the message comes back after the time that it asks for. */

import { type Duration, formatDuration, millisecondsOf } from '../../duration.ts'
import { ReprieveError } from '../../policy/errors.ts'
import { DAY, SECOND } from '../../settings.ts'
import type { MessageRow } from '../../store/message-row.ts'
import type { ClassifiedError } from '../outcome.ts'
import { ownFailure } from './failure.ts'

const MAX_DEFERRED_MS = 7 * DAY

/** What `defer()` throws, and `step()` when the invocation has no time for another. */
export class Deferral extends Error {
  override name = 'Deferral'
  readonly waitMs: number
  /** For whoever looks the message up. */
  readonly why: string

  constructor(waitMs: number, why = `Its handler deferred it for ${formatDuration(waitMs)}.`) {
    super('The attempt ends by throwing this, and the message comes back. Let it pass.')
    // SQS hides a message for whole seconds.
    this.waitMs = Math.max(waitMs, SECOND)
    this.why = why
  }
}

/** For an attempt that has run out of time after finishing a new step. */
export function continuation(): Deferral {
  return new Deferral(SECOND, 'Its steps take more than one invocation, and go on in the next.')
}

/** For a wrong duration it gives an error instead, which fails the attempt as any bug does. */
export function deferralOf(duration: Duration): Error {
  const refusal = (message: string) =>
    new ReprieveError('unknown', 'InvalidDeferral', `The duration is wrong. ${message}`)
  try {
    const waitMs = millisecondsOf(duration, "defer()'s argument")
    if (waitMs <= MAX_DEFERRED_MS) return new Deferral(waitMs)
    return refusal(`defer()'s argument is "${duration}". Give ${formatDuration(MAX_DEFERRED_MS)} at most.`)
  } catch (error) {
    return refusal(Object(error).message)
  }
}

/** For a handler that returned although `defer()` had thrown. Its work may or may not be done. */
export function caughtDeferralError(thrown: Error): Error {
  const message = 'The handler caught what defer() throws, and went on. Call defer() outside try.'
  return thrown instanceof Deferral ? new ReprieveError('unknown', 'CaughtDeferral', message) : thrown
}

/** A deferral is recorded like a failure, but its decision is ready, so no policy hears of it and no attempt is spent. */
export function deferredBy({ waitMs, why }: Deferral, row: MessageRow | undefined, now: number): ClassifiedError {
  if (now - (row?.deferredAt ?? now) < MAX_DEFERRED_MS) {
    return ownFailure('locked', 'deferred', why, { action: 'retry', waitMs, deferred: true })
  }
  const message = `Its handler was still deferring it after ${formatDuration(MAX_DEFERRED_MS)}.`
  return ownFailure('locked', 'deferred-too-long', message, { action: 'dead-letter', why: 'exhausted' })
}
