import { MINUTE } from '../../../lib/settings.ts'
import { type Execution, nameOf, type SentMessage } from '../journal.ts'
import type { Simulation } from '../world/simulation.ts'
import { deliveriesOf } from './evidence.ts'

/** An incident takes a message only when the rules allow, and keeps it no longer than `giveUpAfter`. */
export function checkIncidents(sim: Simulation): void {
  for (const message of sim.journal.messages.values()) {
    for (const execution of message.executions.filter(({ inIncident }) => inIncident)) {
      const why = whyNotInIncident(sim, execution)
      if (why) sim.journal.find('wrongly_parked', `${nameOf(message)} waits in an incident, ${why}.`)
    }
  }
}

function whyNotInIncident(sim: Simulation, execution: Execution): string | undefined {
  const { incident } = sim.plan
  const { message, generation, failure, at } = execution
  if (!incident?.giveUpAfterMs[failure]) return `although no incident covers its ${failure} failure`
  if (generation > 0) return 'although it was replayed'
  const hasBeenRetried = (each: SentMessage) =>
    deliveriesOf(each).filter(({ process }) => process.startedAt <= at + 2 * MINUTE).length > 1
  if (!hasBeenRetried(message)) return 'before its first retry'
  if ([...sim.journal.messages.values()].filter(hasBeenRetried).length < incident.after) return 'with too few others'
  const first = message.executions.find(({ inIncident }) => inIncident)
  return at > first.endedAt + Math.max(...Object.values(incident.giveUpAfterMs)) + MINUTE ? 'past its time' : undefined
}

/** It failed just as it had when it was parked, and nothing else happened to it in between. That spends no attempt. */
export function isFreeTry(execution: Execution): boolean {
  const { message, failure, process } = execution
  const before = message.executions[message.executions.indexOf(execution) - 1]
  if (!before?.inIncident || before.failure !== failure || execution.generation > 0) return false
  // An execution that hangs ends only with its process.
  const endedAt = execution.endedAt ?? process.endedAt
  const isBetween = (other) =>
    other !== process && other !== before.process && other.endedAt > before.at && other.startedAt <= endedAt
  return !deliveriesOf(message).some(
    (delivery) => isBetween(delivery.process) || (delivery.looksNew && delivery.process === process),
  )
}

/** It has waited in an incident for as long as it may. */
export function isPastGivingUp(sim: Simulation, message: SentMessage, generation: number, at: number): boolean {
  const { incident } = sim.plan
  const [first] = deliveriesOf(message)
  const times = message.incidentClasses.map((name) => incident.giveUpAfterMs[name])
  return generation === 0 && at >= first?.process.startedAt + Math.min(...times)
}
