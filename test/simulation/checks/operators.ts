import type { DryRunAnswer, Run } from '../../../lib/operator/protocol.ts'
import { KEY_MEMORY_MS, MINUTE, SECOND } from '../../../lib/settings.ts'
import { type Execution, nameOf, type OperatorCall, type Replay } from '../journal.ts'
import type { Simulation } from '../world/simulation.ts'
import { reasonsFor } from './deaths.ts'
import { deliveriesOf, isDone, isInvalid, isUnmarkedCopy, wasRestored } from './evidence.ts'
import { hasPublished } from './outbox.ts'
import { isStale } from './versions.ts'

/** The wave that was under way when its run was cancelled may still go out. Faults can stretch that to a minute. */
const UNDER_WAY_MS = 2 * SECOND

/** The replay function does what operators ask, and no more. */
export function checkOperators(sim: Simulation): void {
  const { journal } = sim
  for (const replay of journal.replays) {
    const why = whyUnwanted(sim, replay)
    if (why) journal.find('disobeyed', `${nameOf(replay.message)} was replayed by ${replay.process.name}, ${why}.`)
  }
  for (const asked of journal.operatorCalls) {
    if (['discard', 'give-up'].includes(asked.request.action)) checkStopped(sim, asked)
  }
}

function whyUnwanted(sim: Simulation, { message, process, at }: Replay): string | undefined {
  const { journal } = sim
  const { request } = journal.operatorCalls.find((asked) => asked.process === process)
  if (request.dryRun) return 'in a dry run'
  // A key with unsent events is not forgotten. If the handler ran again all the same, that would be `repeated`.
  const maySend = [...journal.messages.values()].some((other) => other.key === message.key && hasPublished(other, at))
  if (at < journal.forcedFrom && at - message.deaths[0]?.at > KEY_MEMORY_MS && !maySend)
    return 'without the force that its age needs'

  const ofRun = journal.operatorCalls.filter((asked) => request.runId && asked.request.runId === request.runId)
  const cancelled = ofRun.find(({ request, answer }) => request.action === 'cancel' && answer)
  if (at > cancelled?.process.endedAt + (process.metFault ? MINUTE : UNDER_WAY_MS)) return 'after its run was cancelled'

  const order = ofRun.findLast((asked) => asked.request.action === 'replay')
  if (!order || message.deaths[0]?.by !== 'consumer') return undefined
  if (order.request.ids) return order.request.ids.includes(message.id) ? undefined : 'which did not name it'
  const began = order.process.startedAt
  const hadArrived = deliveriesOf(message).some(({ process }) => process.startedAt <= began)
  const couldBeDead = hadArrived && reasonsFor(sim, message, { ...message.deaths[0], at: began }).length > 0
  const couldBeKept = isStale(sim, message, began) || message.discards.some((time) => time <= began)
  return couldBeDead || (couldBeKept && wasRestored(sim, message, began))
    ? undefined
    : 'although it died after the run began'
}

/** A discarded message does not start until someone restores it, nor one that was given up on until it is replayed. */
function checkStopped({ journal }: Simulation, { request, answer, process }: OperatorCall): void {
  if (answer?.state !== 'finished' || answer.left > 0 || !request.ids) return
  const isOver = ({ request: { runId } }: OperatorCall) =>
    journal.operatorCalls.every((call) => call.request.runId !== runId || call.process.endedAt < process.startedAt)
  const restores = journal.operatorCalls.filter(
    (call) => (call.request.action === 'restore' || call.request.rewind) && !isOver(call),
  )
  const until = Math.min(...restores.map((asked) => asked.process.startedAt))
  const isForbidden = (execution: Execution) =>
    request.action === 'discard' ? execution.at < until : execution.generation === 0
  for (const message of request.ids.map((id) => journal.messages.get(id))) {
    const later = message.executions.filter((each) => each.attempt && each.process.startedAt > process.endedAt)
    for (const execution of later.filter(isForbidden)) {
      if (isUnmarkedCopy(execution)) journal.excuse('early_as_duplicate')
      else journal.find('disobeyed', `${nameOf(message)} ran in ${execution.process.name}, after a ${request.action}.`)
    }
  }
}

/** Compares a dry run's outcomes with the journal. Nothing else may be happening meanwhile. */
export function checkDryRun(sim: Simulation, { letters }: DryRunAnswer): void {
  for (const { id, outcome } of letters) {
    const message = sim.journal.messages.get(id)
    const isTrue = {
      invalid: isInvalid(message),
      done: isDone(sim, message),
      stale: isStale(sim, message),
      'would-run':
        !isInvalid(message) || sim.journal.operatorCalls.some(({ request }) => request.body || request.patch),
    }
    if (isTrue[outcome] === false) sim.journal.find('misreported', `A dry run calls ${nameOf(message)} ${outcome}.`)
  }
}

/** The receipt of a run that met no fault and no other run. */
export function checkReceipt({ journal }: Simulation, { runId, taken, receipt }: Run, sent: Replay[]): void {
  const finished = sent.filter(({ message, generation }) =>
    message.executions.some((execution) => execution.generation === generation && finishesItsWork(execution)),
  )
  const unsure = finished.filter(({ message }) => message.executions.some(sharedItsSending))
  const facts = {
    taken: sent.length,
    resolved: Math.min(Math.max(receipt.resolved, finished.length - unsure.length), finished.length),
    deadAgain: sent.filter(({ message, generation, at }) =>
      message.deaths.some((death) => death.generation === generation && death.at >= at),
    ).length,
    waiting: 0,
  }
  for (const [name, fact] of Object.entries(facts)) {
    const reported = { taken, ...receipt }[name]
    if (reported !== fact)
      journal.find('misreported', `Run ${runId} reports ${reported} ${name}, and there were ${fact}.`)
  }
}

/** If a resend sends the last of a message's events, the message itself ends as a duplicate. */
function finishesItsWork({ message, effectAt, published = [], sendsFor, returned }: Execution): boolean {
  return sendsFor ? sendsFor.message === message && returned : effectAt !== undefined && published.length === 0
}

/** If both send it, the message may end either way. */
function sharedItsSending({ message, published = [] }: Execution): boolean {
  return published.at(-1)?.sends.some(({ by }) => by.message !== message)
}
