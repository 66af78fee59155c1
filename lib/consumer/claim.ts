/** The second step of an attempt: claims the message's key and subject in the ledger, so that its handler may run. */

import type { ClaimRequest } from '../ledger/ledger.ts'
import { type Attempt, LATE, outageOf, type ParsedEvent, type Result } from './attempt-types.ts'
import { failedBy } from './failure.ts'
import { handle } from './handle.ts'
import { claimInOrder, guardOf, keepIfSuspect, waitBehind } from './versions.ts'

/** Messages of one batch that share a key or a subject take turns. One that fails keeps its turn until `release`. */
export async function handleInTurn(attempt: Attempt, parsed: ParsedEvent): Promise<Result> {
  const { key, guard } = parsed.identity
  const unlock = await attempt.invocation.lock(guard ? [`key ${key}`, `subject ${guard.subject}`] : [`key ${key}`])
  const result: Result = await claimAndHandle(attempt, parsed).catch(outageOf)
  if (result.status === 'failed')
    return { ...result, release: () => Promise.resolve(result.release?.()).finally(unlock) }
  unlock()
  return result
}

async function claimAndHandle(attempt: Attempt, parsed: ParsedEvent): Promise<Result> {
  const { invocation, config, arrival, message } = attempt
  const { id, row } = arrival
  if (!invocation.deadline.allows(id)) return LATE
  const claim = await claimInOrder(config.ledger, requestOf(attempt, parsed), invocation.claimContext)
  // No refusal reaches a fallback, which would run with no claim on the key.
  switch (claim.refused) {
    case undefined:
      // The ledger may have been slow.
      if (invocation.deadline.allows(id)) return handle(attempt, parsed, claim)
      await claim.release({ inDoubt: false })
      return LATE
    case 'duplicate':
      return { status: 'duplicate' }
    case 'busy':
      return { status: 'postponed', why: 'busy' }
    case 'stale': {
      const failure = keepIfSuspect(claim, message.sentAt, row)
      return failure ? { status: 'failed', failure } : { status: 'stale' }
    }
    case 'overtaken':
      return { status: 'failed', failure: waitBehind(invocation, arrival, claim) }
    case 'other-content':
      return { status: 'failed', failure: failedBy('other-content', config.rules) }
    case 'may-have-run':
      return {
        status: 'failed',
        failure: failedBy(claim.byThisMessage ? 'started-by-this' : 'started-by-other', config.rules),
      }
  }
}

function requestOf({ invocation, config, arrival }: Attempt, parsed: ParsedEvent): ClaimRequest {
  const { id, generation, row } = arrival
  const replay = generation > 0 ? row?.letter : undefined
  return {
    consumer: invocation.settings.consumer,
    ...parsed.identity,
    guard: guardOf(parsed.identity, invocation, arrival),
    ticket: config.repeatable ? undefined : `${id}#${generation}`,
    replayed: generation > 0,
    force: replay?.force === true,
    rewind: replay?.rewind ? `${id}#${generation}` : undefined,
  }
}
