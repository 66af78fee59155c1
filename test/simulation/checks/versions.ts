import { MINUTE, SECOND } from '../../../lib/settings.ts'
import { type Death, type Execution, nameOf, type SentMessage } from '../journal.ts'
import type { Process } from '../world/process.ts'
import type { Simulation } from '../world/simulation.ts'
import { fellInTheGap } from './effects.ts'
import { callsAbout, deliveriesOf, isSuccess, usedUpTries, wasRestored } from './evidence.ts'

/** How long an event waits behind a newer one that is a letter. */
const WAIT_BEHIND_LETTER_MS = 30 * MINUTE
/** How long after its invocation a write can land. */
const LATE_WRITE_MS = 5 * SECOND

function newerThan({ plan, journal }: Simulation, { event }: SentMessage): SentMessage[] {
  const isNewer = (other: SentMessage) => other.event.subject === event.subject && other.event.version > event.version
  return plan.versioned ? [...journal.messages.values()].filter(isNewer) : []
}

/** No version takes effect after a newer one. */
export function checkVersionOrder(sim: Simulation): void {
  const { journal } = sim
  const effects = journal.effects.filter(({ outsideTx }) => !outsideTx)
  for (const [index, { message, at }] of effects.entries()) {
    const newer = newerThan(sim, message)
    const overwritten = effects
      .slice(0, index)
      .filter((effect) => newer.includes(effect.message) && !isRewound(sim, effect, message, at))
    if (overwritten.length === 0) continue
    // Discarding a letter tells Reprieve that it had no effect, so older versions may then run.
    const discarded = newer.filter(({ discards }) => discards.some((time) => time <= at)).map(({ event }) => event)
    const wasDiscarded = (effect: Execution) => discarded.includes(effect.message.event)
    const isExcused = (effect: Execution) => wasDiscarded(effect) || isForgottenDoubt(sim, effect, at)
    if (overwritten.every(isExcused)) journal.excuse('stale_after_discard')
    else journal.find('stale_applied', `${nameOf(message)} took effect after ${nameOf(overwritten[0].message)}.`)
  }
}

/** Only a subject's newest start is remembered. One took the place of this effect in doubt, and was then discarded or rewound. */
function isForgottenDoubt(sim: Simulation, effect: Execution, by: number): boolean {
  const hasStarted = (newer: SentMessage) =>
    deliveriesOf(newer).some(({ process }) => process.startedAt <= by && leftInDoubt(sim, newer, process))
  const isUndone = (newer: SentMessage) =>
    newer.discards.some((time) => time <= by) || isRewound(sim, effect, newer, by)
  return !isSuccess(effect) && newerThan(sim, effect.message).filter(hasStarted).some(isUndone)
}

/** Since that effect, a replay has set the subject back to this message's version or below. It does so only once. */
function isRewound({ journal }: Simulation, effect: Execution, { event }: SentMessage, by: number): boolean {
  const rewinds = (message: SentMessage, generation: number) => {
    const firstRun = message.executions.find((each) => each.generation === generation && each.attempt)
    const latest = Math.min(by, firstRun?.at ?? by)
    return deliveriesOf(message, generation).some(
      ({ process }) => process.startedAt <= latest && Math.min(process.endedAt + LATE_WRITE_MS, latest) >= effect.at,
    )
  }
  return [...journal.messages.values()]
    .filter((other) => other.event.subject === event.subject && other.event.version <= event.version)
    .some((other) => [...other.rewinds].some((generation) => rewinds(other, generation)))
}

/** Only a newer version that is running, or whose outcome is unknown, holds back an older one. */
export function checkVersionWaits(sim: Simulation): void {
  for (const message of sim.journal.messages.values()) {
    for (const waiting of message.heldBackIn) {
      const holdsBack = (newer: SentMessage) =>
        deliveriesOf(newer).some(
          ({ process }) =>
            process.startedAt <= waiting.endedAt &&
            (process.endedAt >= waiting.startedAt || leftInDoubt(sim, newer, process)),
        )
      if (!newerThan(sim, message).some(holdsBack)) {
        sim.journal.find('held_back', `${nameOf(message)} waited in ${waiting.name}, with no newer version in doubt.`)
      }
    }
  }
}

/** The newer versions that have been applied. */
function supersedersOf(sim: Simulation, message: SentMessage, by = Infinity): SentMessage[] {
  return newerThan(sim, message).filter(({ executions }) =>
    executions.some((each) => each.effectAt <= by && isSuccess(each)),
  )
}

export function isStale(sim: Simulation, message: SentMessage, by?: number): boolean {
  return supersedersOf(sim, message, by).length > 0
}

/** A stale message may be dropped only for one that was sent later. Otherwise that version may be the wrong one. */
export function mayBeSkipped(sim: Simulation, message: SentMessage): boolean {
  return supersedersOf(sim, message).some(({ sentAt }) => sentAt > message.sentAt)
}

/** It waited its full time behind a newer version that is a letter, and that may have had its effect. */
export function waitedOutNewerLetter(sim: Simulation, message: SentMessage, generation: number, at: number): boolean {
  const [first] = deliveriesOf(message, generation)
  // On a FIFO queue the newer one can only come back behind it, so there is no use in waiting.
  const hasWaited = sim.plan.fifo || at - first?.process.startedAt >= WAIT_BEHIND_LETTER_MS
  return hasWaited && isBehindLetter(sim, message, at)
}

/** It waited its full time behind a newer version that succeeded and left the queue, with no record in the ledger. */
export function waitedOutLostRecord(sim: Simulation, message: SentMessage, { generation, at }: Death): boolean {
  const [first] = deliveriesOf(message, generation)
  const successes = newerThan(sim, message)
    .flatMap(({ executions }) => executions)
    .filter((each) => each.effectAt <= at && isSuccess(each))
  const isUnrecorded = (each: Execution) =>
    sim.plan.ledger === 'dynamodb'
      ? fellInTheGap(each) &&
        !callsAbout(each.process, 'subject', message.event.subject, each.effectAt).some(({ landedAt }) => landedAt)
      : each.outsideTx && failedEveryTry(each)
  return (
    at - first?.process.startedAt >= WAIT_BEHIND_LETTER_MS &&
    successes.every(isUnrecorded) &&
    successes.some(({ process }) => !process.death)
  )
}

function failedEveryTry({ process, message, effectAt }: Execution): boolean {
  const calls = callsAbout(process, 'key', message.key, effectAt).filter(({ what }) => !what.includes('GetItem'))
  return usedUpTries(calls)
}

function isBehindLetter(sim: Simulation, message: SentMessage, at: number): boolean {
  const isLetter = (newer: SentMessage) =>
    newer.decidedDeadAt <= at || newer.deaths[0]?.at <= at || (newer.discards[0] <= at && wasRestored(sim, newer, at))
  const isInDoubt = (newer: SentMessage) =>
    deliveriesOf(newer).some(({ process }) => process.startedAt <= at && leftInDoubt(sim, newer, process))
  return newerThan(sim, message).some((newer) => isLetter(newer) && isInDoubt(newer))
}

/** Whether the invocation claimed the message's version, and could not tell the ledger that nothing came of it. */
function leftInDoubt({ plan }: Simulation, message: SentMessage, process: Process): boolean {
  const keyCalls = callsAbout(process, 'key', message.key)
  const subjectCalls = callsAbout(process, 'subject', message.event.subject)
  const hasUnknownOutcome = ({ behaviour, harmless }: Execution) =>
    ['hangs', 'unreachable', 'cutOff'].includes(behaviour) || (!plan.repeatable && !harmless)
  if (keyCalls.length === 0) return false
  const hasEnded = message.executions.some(
    (execution) => execution.process === process && execution.endedAt < keyCalls.at(-1).at,
  )
  const wasCutOff = process.death && !(hasEnded && keyCalls.at(-1).landedAt && subjectCalls.at(-1)?.landedAt)
  if (wasCutOff || keyCalls.at(-1).fault || subjectCalls.some(({ fault }) => fault)) return true
  return message.executions.some((execution) => execution.process === process && hasUnknownOutcome(execution))
}
