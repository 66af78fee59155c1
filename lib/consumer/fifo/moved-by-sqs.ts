/**
 * If a consumer cannot start for days, SQS moves the first messages of a FIFO group to the DLQ, and delivers the next.
 * The tick then collects the moved ones, which blocks their group. A consumer that is mended in between waits for that.
 */

import { isDrainRequest } from '../../message/carrier.ts'
import { type Environment, HOUR, SECOND } from '../../settings.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'
import type { Outcome } from '../outcome.ts'
import { nearingLimit } from '../recover/waits.ts'

/** A minute until the next tick, and time for it to collect. */
const COLLECTED_WITHIN_MS = 90 * SECOND
/** A shorter silence is not the one that makes SQS move messages. */
const LONG_SILENCE_MS = HOUR

// Each process has its own environment, in the test kit too, where several share this module.
const activity = new WeakMap<Environment, { resumedAt: number; latestAt: number }>()

/** Notes an invocation, and returns when this process started, or last came back from a long silence. */
export function resumptionOf({ aws: { host } }: Invocation): number {
  const now = host.now()
  const before = activity.get(host.env)
  const resumedAt = before && now - before.latestAt < LONG_SILENCE_MS ? before.resumedAt : now
  activity.set(host.env, { resumedAt, latestAt: now })
  return resumedAt
}

/** The outcome of a group that must wait, because its first message is old and no consumer has seen it. */
export function waitForCollection(
  { aws, settings, config }: Invocation,
  [first]: Arrival[],
  resumedAt: number,
): Outcome | undefined {
  const now = aws.host.now()
  const until = resumedAt + COLLECTED_WITHIN_MS
  if (!first || first.row || isDrainRequest(first.delivery.body) || now >= until || config.whenDead === 'skip')
    return undefined
  if (now - first.delivery.sentAt < LONG_SILENCE_MS || nearingLimit(settings, first.delivery, until, now))
    return undefined
  return { status: 'postponed', until, reason: 'SQS may just have moved earlier messages of its group to the DLQ' }
}
