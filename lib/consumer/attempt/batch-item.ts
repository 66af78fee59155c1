/** The last stage of an attempt, for a consumer with `handleBatch`: the message as one item of a call. */

import { formatDuration } from '../../duration.ts'
import type { Claim } from '../../ledger/ledger.ts'
import { classify } from '../../policy/classify.ts'
import { HOUR } from '../../settings.ts'
import type { BatchHandler, BatchItem } from '../options.ts'
import type { SharedCall } from '../sharing.ts'
import { callWith, NO_STEPS } from './batch-call.ts'
import { Deferral, deferredBy } from './defer.ts'
import { handle, toldOf } from './handle.ts'
import { type AttemptContext, LATE, type ParsedEvent, type Result } from './result.ts'

const MAX_WAIT_MS = 12 * HOUR

export async function handleAsItem(
  attempt: AttemptContext,
  parsed: ParsedEvent,
  claim: Claim<unknown>,
  handleBatch: BatchHandler<unknown>,
): Promise<Result> {
  const { aws, share, deadline, takeSlot } = attempt.invocation
  const item = itemOf(attempt, parsed.event)

  async function callAlone(): Promise<void> {
    try {
      await callWith(handleBatch, [item.given], deadline.signal)
    } finally {
      item.close()
      // The error that the handler gave the item says more than any that it threw afterwards.
      item.throwIfFailed()
    }
  }

  const shared: SharedCall = share ? await share(item) : { ending: 'alone' }

  /** A wait that an error asks for is recorded, so that operators and older versions can see it. */
  function spoiled(): Result {
    const waitMs = Math.min(Math.max(shared.retryAfterMs ?? 0, item.retryAfterMs() ?? 0), MAX_WAIT_MS)
    if (waitMs === 0) return { status: 'postponed', why: 'spoiled' }
    const why = `The call that it shared with other messages failed, and asked for a wait of ${formatDuration(waitMs)}.`
    return { status: 'failed', failure: deferredBy(new Deferral(waitMs, why), attempt.arrival.row, aws.host.now()) }
  }
  const spoil = () => claim.release({ inDoubt: true }).then(spoiled)

  switch (shared.ending) {
    case 'alone':
      return handle(attempt, parsed, claim, callAlone)
    case 'returned': {
      // A failure runs the team's classifier and fallback, which `concurrency` limits.
      const freeSlot = item.hasFailed() ? await takeSlot() : undefined
      const isJudged = !item.hasFailed() || hasTimeToFail(attempt)
      return (isJudged ? handle(attempt, parsed, claim, item.throwIfFailed) : spoil()).finally(freeSlot)
    }
    case 'late':
      await claim.release({ inDoubt: false })
      return LATE
    case 'threw':
      return spoil()
    case 'hung':
      claim.abandon()
      return spoiled()
  }
}

/** Once the other items have used up the time, this one's error may be their doing, and its fallback could not run. */
function hasTimeToFail({ invocation: { deadline }, config, arrival }: AttemptContext): boolean {
  const hasFallback = Object.values(config.rules).some(({ fallback }) => fallback)
  return hasFallback ? deadline.allows(arrival.id) : !deadline.signal.aborted
}

function itemOf(attempt: AttemptContext, event: unknown) {
  const { invocation, arrival } = attempt
  let failure: { error: unknown } | undefined
  let isOpen = true

  function fail(error: unknown): void {
    if (isOpen) failure ??= { error }
    else invocation.report.warn(arrival, 'fail() was called after handleBatch had ended, which is too late', error)
  }

  return {
    id: arrival.id,
    given: { event, ...toldOf(attempt), ...NO_STEPS, fail } satisfies BatchItem<unknown>,
    close(): void {
      isOpen = false
    },
    hasFailed: () => failure !== undefined,
    retryAfterMs: () => failure && classify(failure.error, invocation.aws.host.now()).retryAfterMs,
    throwIfFailed(): void {
      if (failure) throw failure.error
    },
  }
}
