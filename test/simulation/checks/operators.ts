import type { RehearsalAnswer, Run } from '../../../lib/dead-letters/protocol.ts'
import { KEY_MEMORY_MS, MINUTE, SECOND } from '../../../lib/settings.ts'
import { nameOf, type OperatorCall, type Replay } from '../journal.ts'
import type { Simulation } from '../world/simulation.ts'
import { reasonsFor } from './deaths.ts'
import { deliveriesOf, isDone, isInvalid } from './evidence.ts'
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
    if (asked.request.action === 'discard') checkDiscard(sim, asked)
  }
}

function whyUnwanted(sim: Simulation, { message, process, at }: Replay): string | undefined {
  const { journal } = sim
  const { request } = journal.operatorCalls.find((asked) => asked.process === process)
  if (request.dryRun) return 'in a dry run'
  if (at < journal.forcedFrom && at - message.deaths[0]?.at > KEY_MEMORY_MS)
    return 'without the force that its age needs'

  const ofRun = journal.operatorCalls.filter((asked) => request.runId && asked.request.runId === request.runId)
  const cancelled = ofRun.find(({ request, answer }) => request.action === 'cancel' && answer)
  if (at > cancelled?.process.endedAt + (process.metFault ? MINUTE : UNDER_WAY_MS)) return 'after its run was cancelled'

  const order = ofRun.findLast((asked) => asked.request.action === 'replay')
  if (!order || message.deaths[0]?.by !== 'consumer') return undefined
  if (order.request.ids) return order.request.ids.includes(message.id) ? undefined : 'which did not name it'
  const began = order.process.startedAt
  const hadArrived = deliveriesOf(sim, message).some(({ process }) => process.startedAt <= began)
  const couldBeDead = hadArrived && reasonsFor(sim, message, { ...message.deaths[0], at: began }).length > 0
  return couldBeDead ? undefined : 'although it died after the run began'
}

/** Until someone restores it, no replay of a discarded letter starts the handler. */
function checkDiscard({ journal }: Simulation, { request, answer, process }: OperatorCall): void {
  if (answer?.state !== 'finished' || answer.left > 0) return
  const restores = journal.operatorCalls.filter((asked) => asked.request.action === 'restore')
  const until = Math.min(...restores.map((asked) => asked.process.startedAt))
  for (const message of request.ids.map((id) => journal.messages.get(id))) {
    const isUnwanted = (execution) =>
      execution.generation > 0 && execution.process.startedAt > process.endedAt && execution.at < until
    if (message.executions.some(isUnwanted))
      journal.find('disobeyed', `${nameOf(message)} ran although it was discarded.`)
  }
}

/** Compares a dry run's outcomes with the journal. Nothing else may be happening meanwhile. */
export function checkDryRun(sim: Simulation, { letters }: RehearsalAnswer): void {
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
  const count = (fits: (replay: Replay) => boolean) => sent.filter(fits).length
  const facts = {
    taken: sent.length,
    resolved: count(({ message, generation }) =>
      message.executions.some((execution) => execution.generation === generation && execution.effectAt),
    ),
    deadAgain: count(({ message, generation, at }) =>
      message.deaths.some((death) => death.generation === generation && death.at >= at),
    ),
    waiting: 0,
  }
  for (const [name, fact] of Object.entries(facts)) {
    const reported = { taken, ...receipt }[name]
    if (reported !== fact)
      journal.find('misreported', `Run ${runId} reports ${reported} ${name}, and there were ${fact}.`)
  }
}
