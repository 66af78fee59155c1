/** The second stage of an attempt: claims the message's key and subject in the ledger, so that its handler may run. */

import { type Claim, type ClaimRequest, noLedger } from '../../ledger/ledger.ts'
import { KEY_MEMORY_MS } from '../../settings.ts'
import { retryOf } from '../../store/message-row.ts'
import { isForced } from '../arrival.ts'
import { handleAsItem } from './batch-item.ts'
import { failedBy, failedByAge } from './failure.ts'
import { handle } from './handle.ts'
import { announceOutbox, sendEventsOfKey } from './outbox.ts'
import { type AttemptContext, LATE, outageOf, type ParsedEvent, type Result } from './result.ts'
import { stepsOf } from './steps/steps.ts'
import { claimInOrder, guardOf, keepIfSuspect, waitBehind } from './versions.ts'

/** Messages of one batch that share a key or a subject take turns. One that fails keeps its turn until `release`. */
export async function handleInTurn(attempt: AttemptContext, parsed: ParsedEvent): Promise<Result> {
  const { key, guard } = parsed.identity
  // One that will share a call must not keep the others from reaching it. One that claims ahead takes a slot again later.
  if (attempt.invocation.share || attempt.config.claimsAhead) attempt.freeSlot()
  const unlock = await attempt.invocation.lock(guard ? [`key ${key}`, `subject ${guard.subject}`] : [`key ${key}`])
  const result: Result = await claimAndHandle(attempt, parsed).catch(outageOf)
  if (result.status === 'failed')
    return { ...result, release: () => Promise.resolve(result.release?.()).finally(unlock) }
  unlock()
  return result
}

async function claimAndHandle(attempt: AttemptContext, parsed: ParsedEvent, hasSent = false): Promise<Result> {
  const { invocation, config, arrival, message } = attempt
  const { id, row } = arrival
  if (!invocation.deadline.allows(id)) return LATE
  if (mayBeForgotten(attempt, parsed)) return { status: 'failed', failure: failedByAge() }
  if (config.outbox && config.ledger.outbox) await announceOutbox(invocation, config.ledger.outbox)
  const claim = await claimInOrder(config.ledger, requestOf(attempt, parsed), invocation.claimContext)
  // No refusal reaches a fallback, which would run with no claim on the key.
  switch (claim.refused) {
    case undefined:
      return config.claimsAhead && !invocation.share
        ? callInSlot(attempt, parsed, claim)
        : callHandler(attempt, parsed, claim)
    case 'duplicate':
      await stepsOf(attempt, parsed).finish({ isDuplicate: true })
      return { status: 'duplicate' }
    case 'unsent': {
      if (hasSent) return { status: 'postponed', why: 'busy' }
      const sent = await sendEventsOfKey(attempt, parsed.identity.key, claim.publication)
      return sent.status === 'done' ? claimAndHandle(attempt, parsed, true) : sent
    }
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

async function callInSlot(attempt: AttemptContext, parsed: ParsedEvent, claim: Claim<unknown>): Promise<Result> {
  const { takeUnrecorded, takeSlot } = attempt.invocation
  const freeUnrecorded = await takeUnrecorded()
  const freeSlot = await takeSlot()
  try {
    return await callHandler({ ...attempt, freeSlot }, parsed, claim)
  } finally {
    freeSlot()
    freeUnrecorded()
  }
}

function callHandler(attempt: AttemptContext, parsed: ParsedEvent, claim: Claim<unknown>): Promise<Result> {
  // The ledger may have been slow, or the wait for a slot long.
  if (!attempt.invocation.deadline.allows(attempt.arrival.id)) return claim.release({ inDoubt: false }).then(() => LATE)
  const { route, event } = parsed
  if (route.handleBatch) return handleAsItem(attempt, parsed, claim, route.handleBatch)
  return handle(attempt, parsed, claim, (context) => route.handle(event, context))
}

/**
 * Whether its key may have been finished, and forgotten again, while it waited in the archive. A key that is the message's
 * own id can only have been finished before it was blocked, which the ledger was asked then.
 */
function mayBeForgotten({ invocation, config, arrival, message }: AttemptContext, { identity }: ParsedEvent): boolean {
  const { unqueued, generation, row } = arrival
  const hasWaited = generation > 0 || unqueued
  if (!hasWaited || isForced(arrival) || config.ledger === noLedger) return false
  const mayShareKey = identity.hash !== undefined || retryOf(row)?.unchecked === true
  return mayShareKey && invocation.aws.host.now() - message.sentAt > KEY_MEMORY_MS
}

function requestOf({ invocation, config, arrival }: AttemptContext, parsed: ParsedEvent): ClaimRequest {
  const { id, generation, row } = arrival
  const replay = generation > 0 ? row?.letter : undefined
  return {
    consumer: invocation.settings.consumer,
    ...parsed.identity,
    guard: guardOf(parsed.identity, invocation, arrival),
    ticket: config.repeatable ? undefined : `${id}#${generation}`,
    replayed: Boolean(replay?.force || replay?.history.findLast(({ event }) => event === 'replayed')?.restart),
    // Force that was given to a blocked message waives only its age.
    force: replay?.force === true,
    rewind: replay?.rewind ? `${id}#${generation}` : undefined,
    undoes: replay?.undoes,
    publishes: config.outbox !== undefined,
  }
}
