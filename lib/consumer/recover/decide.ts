/** Decides what follows a failure: by the policy, or by the incident that the message is part of. */

import { decide, decideInIncident, type FailureFacts, type Rule } from '../../policy/decide.ts'
import { type IncidentClass, incidentHoldMs, isIncidentClass, nextOwnTry } from '../../policy/incident.ts'
import { isFifo } from '../../settings.ts'
import { archiveMessage } from '../../store/archive.ts'
import { type MessageRow, retryOf } from '../../store/message-row.ts'
import type { Decided, Decider } from '../../store/transitions/attempts.ts'
import { firstFailureOf } from '../../store/waiting.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'
import type { ClassifiedError } from '../outcome.ts'
import { noteFailedRetry } from './incident.ts'

/** A failure, with its class's rule and the random number for its jitter. */
type Failure = ClassifiedError & { rule: Rule; random: number }
type IncidentFailure = Failure & { class: IncidentClass; isOpen: boolean }

/** `seen` is the message's row before this failure. If the message is to be parked, this archives it first. */
export async function deciderFor(
  invocation: Invocation,
  arrival: Arrival,
  seen: MessageRow | undefined,
  error: ClassifiedError,
): Promise<Decider> {
  const { aws, settings } = invocation
  const { class: failureClass, rule } = error
  if ('action' in rule) return () => ({ decision: rule, counted: false })
  const failure = { ...error, rule, random: aws.host.random() }
  if (!seen || !isIncidentClass(failureClass) || isOutsideIncidents(arrival, error)) {
    return (row) => byPolicy(row, failure)
  }

  const isOpen = await isIncidentOpen(invocation, seen, failureClass, rule)
  const inIncident = { ...failure, class: failureClass, isOpen }
  const expected = byIncident(seen, inIncident, aws.host.now())
  // Leaving a FIFO queue would let the rest of the group overtake.
  const wantsParking = expected?.decision.action === 'retry' && !isFifo(settings.queueArn)
  const canPark = wantsParking && (seen.archived || (await archive(invocation, arrival)))
  const holdMs = incidentHoldMs(arrival.delivery.receiveCount, Number(settings.maxReceiveCount))

  return (row, now) => {
    const { decision, counted } = byIncident(row, inIncident, now) ?? byPolicy(row, failure)
    if (decision.action !== 'retry' || !decision.incident) return { decision, counted }
    const { giveUpAt } = decision.incident
    if (canPark) {
      const ownTry = nextOwnTry(now, firstFailureOf(row) ?? now, giveUpAt)
      return { decision, counted, parkedUntil: Math.max(ownTry, now + decision.waitMs) }
    }
    const waitMs = Math.max(decision.waitMs, Math.min(holdMs, giveUpAt - now))
    return { decision: { ...decision, waitMs }, counted }
  }
}

function byPolicy(row: MessageRow, failure: Failure): Decided {
  return { decision: decide(failure.rule, factsOf(row, failure, true)), counted: true }
}

/** Nothing, if no incident applies. */
function byIncident(row: MessageRow, failure: IncidentFailure, now: number): Decided | undefined {
  const { class: failureClass, isOpen, rule } = failure
  const { incident: waited, release } = retryOf(row) ?? {}
  const counted = waited?.class !== failureClass
  const decision = decideInIncident(rule, factsOf(row, failure, counted), {
    class: failureClass,
    isOpen,
    waited,
    wasCanary: release?.kind !== 'ramp' && release?.kind !== 'operator',
    giveUpAt: row.giveUpAt,
    firstFailedAt: firstFailureOf(row) ?? now,
    now,
  })
  return decision && { decision, counted }
}

function factsOf(row: MessageRow, failure: Failure, counted: boolean): FailureFacts {
  const { mayHaveRun, retryAfterMs, random } = failure
  const before = row.failures[failure.class] ?? 0
  return { failures: counted ? before + 1 : before, mayHaveRun, retryAfterMs, random }
}

/**
 * A replay that fails goes back to its operator as a letter. When a schema throws an unknown error on many messages,
 * their bodies are a likelier cause than an outage.
 */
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
