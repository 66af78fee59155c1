/** Puts a failure to the policy, and to any incident. */

import { type Decision, decide, decideInIncident, type Rule } from '../policy/decide.ts'
import { type IncidentClass, incidentHoldMs, isIncidentClass, nextOwnTry } from '../policy/incident.ts'
import { isFifo } from '../settings.ts'
import { archiveMessage } from '../store/archive.ts'
import { type MessageRow, retryOf } from '../store/message-row.ts'
import { firstFailureOf } from '../store/waiting.ts'
import type { Arrival } from './arrival.ts'
import { noteFailedRetry } from './incident.ts'
import type { Invocation } from './invocation.ts'
import type { ClassifiedError } from './outcome.ts'

/** What is to be recorded of a failure. */
export interface Ruling {
  decision: Decision
  /** It spends an attempt. */
  counted: boolean
  /** Its body is in the archive, and it leaves the queue until this time at the latest. */
  parkedUntil?: number
}

/** A function, because the count of failures is known only inside the row's compare-and-set. */
export type Decider = (row: MessageRow, now: number) => Ruling

/** `seen` is the message's row before this failure. If the message is to be parked, this archives it first. */
export async function deciderFor(
  invocation: Invocation,
  arrival: Arrival,
  seen: MessageRow | undefined,
  failure: ClassifiedError,
): Promise<Decider> {
  const { aws, settings } = invocation
  const { class: failureClass, rule, mayHaveRun, retryAfterMs } = failure
  if ('action' in rule) return () => ({ decision: rule, counted: false })
  const random = aws.host.random()
  const attemptOf = (row: MessageRow, counted = true) => {
    return { failures: (row.failures[failureClass] ?? 0) + Number(counted), mayHaveRun, retryAfterMs, random }
  }
  const ordinary: Decider = (row) => ({ decision: decide(rule, attemptOf(row)), counted: true })
  if (!seen || !isIncidentClass(failureClass) || isOutsideIncidents(arrival, failure)) return ordinary

  const isOpen = await isIncidentOpen(invocation, seen, failureClass, rule)
  const inIncident = (row: MessageRow, now: number): Ruling | undefined => {
    const { incident: waited, release } = retryOf(row) ?? {}
    const wasCanary = release?.kind !== 'ramp' && release?.kind !== 'operator'
    const times = { giveUpAt: row.giveUpAt, firstFailedAt: firstFailureOf(row) ?? now, now }
    const counted = waited?.class !== failureClass
    const facts = { class: failureClass, isOpen, waited, wasCanary, ...times }
    const decision = decideInIncident(rule, attemptOf(row, counted), facts)
    return decision && { decision, counted }
  }
  // Leaving a FIFO queue would let the rest of the group overtake.
  const wantsParking = inIncident(seen, aws.host.now())?.decision.action === 'retry' && !isFifo(settings.queueArn)
  const canPark = wantsParking && (seen.archived || (await archive(invocation, arrival)))

  return (row, now) => {
    const ruling = inIncident(row, now) ?? ordinary(row, now)
    const { decision } = ruling
    if (decision.action !== 'retry' || !decision.incident) return ruling
    const { giveUpAt } = decision.incident
    if (canPark) {
      const ownTry = nextOwnTry(now, firstFailureOf(row) ?? now, giveUpAt)
      return { ...ruling, parkedUntil: Math.max(ownTry, now + decision.waitMs) }
    }
    const holdMs = Math.min(
      incidentHoldMs(arrival.delivery.receiveCount, Number(settings.maxReceiveCount)),
      giveUpAt - now,
    )
    return { ...ruling, decision: { ...decision, waitMs: Math.max(decision.waitMs, holdMs) } }
  }
}

/** A replay is its operator's to judge. A schema that throws on many bodies says more of them than of a dependency. */
function isOutsideIncidents({ generation }: Arrival, { source, class: failureClass, mayHaveRun }: ClassifiedError) {
  return generation > 0 || mayHaveRun || (source === 'parser' && failureClass === 'unknown')
}

/** Asks only where the answer matters: not after a first failure, nor for a message that is in the incident already. */
async function isIncidentOpen(
  invocation: Invocation,
  row: MessageRow,
  failureClass: IncidentClass,
  { incident }: Rule,
) {
  if (!incident || !row.failures[failureClass] || retryOf(row)?.incident?.class === failureClass) return false
  return noteFailedRetry(invocation, row, failureClass, incident.after)
}

async function archive({ aws, settings, report }: Invocation, arrival: Arrival): Promise<boolean> {
  try {
    const message = await arrival.readMessage()
    if (message) await archiveMessage(aws, settings.consumer, message)
    return message !== undefined
  } catch (error) {
    report.warn(arrival, 'The message could not be archived, so it is retried every minute and not parked', error)
    return false
  }
}
