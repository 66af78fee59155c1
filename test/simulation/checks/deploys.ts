import type { LetterSummary } from '../../../lib/operator/protocol.ts'
import { nameOf, type SentMessage, type Taking } from '../journal.ts'
import { DROPPED_TYPE } from '../plan.ts'
import type { Simulation } from '../world/simulation.ts'

const versionOf = ({ event }: Taking) => /ersion (\w+)/.exec(event.reason ?? '')?.[1]

function takingsOf({ journal }: Simulation) {
  return [...journal.messages.values()].flatMap((message) =>
    Array.from(message.takings, ([generation, taking]) => ({ ...taking, message, generation })),
  )
}

function hasSucceeded({ executions }: SentMessage, generation: number, version: string): boolean {
  return executions.some((each) => each.generation === generation && each.returned && each.process.version === version)
}

/** `replayAfterDeploy` takes only what it may, and a whole group only after a success in the new version. */
export function checkDeployReplays(sim: Simulation): void {
  const takings = takingsOf(sim)
  for (const taking of takings.filter(({ event }) => event.by === 'reprieve')) {
    const { message, event, letter, cause, diedInVersions } = taking
    const version = versionOf(taking)
    const provesFix = (other) =>
      other.letter.group.id === letter.group.id &&
      other.event.at < event.at &&
      hasSucceeded(other.message, other.generation, version)
    const faults = {
      'although the option is off': !sim.plan.replayAfterDeploy,
      'in a version that it has died in': diedInVersions.includes(version),
      'although its class needs a decision': ['rejected', 'conflict'].includes(cause.class),
      'although an operator has had a hand in it':
        letter.edit ||
        message.deaths.some(({ by }) => by === 'operator') ||
        letter.history.some((each) => each.event === 'restored'),
      'although it blocks no FIFO group': sim.plan.whenDead === 'skip' && !message.movedBySqs,
      'with no successful trial': !event.reason?.startsWith('A trial') && event.reason && !takings.some(provesFix),
    }
    const [why] = Object.entries(faults).find(([, applies]) => applies) ?? []
    if (why) sim.journal.find('disobeyed', `${nameOf(message)} was replayed after a deploy, ${why}.`)
  }
}

/** With nobody else at work, a letter from before the fix stays open only if a replay of its group went wrong. */
export function checkReplayedAfterDeploy(sim: Simulation, letters: LetterSummary[]): void {
  const { plan, journal } = sim
  if (!plan.replayAfterDeploy || plan.operators > 0 || plan.fifo || !plan.repeatable || journal.played.stopped) return
  // One whose handler has worked still dies if its events cannot be sent.
  const failed = takingsOf(sim).filter(
    ({ message, generation }) =>
      !hasSucceeded(message, generation, 'fixed') ||
      (plan.hasOutbox && message.deaths.some((death) => death.generation === generation)),
  )
  // A letter with steps is checked first. It is not sent if its route is gone, or other content has had its key.
  const isRefused = ({ key, event }: SentMessage) =>
    (plan.routes?.losesRoute && event.type === DROPPED_TYPE) ||
    [...journal.messages.values()].some(
      (other) => other.key === key && other.event !== event && other.executions.length > 0,
    )
  for (const { id, group, status, class: failureClass } of letters) {
    const message = journal.messages.get(id)
    const isOld = message.deaths.at(-1)?.at < journal.deployedAt
    // A replay whose success the table did not take is opened again by the sweep.
    const hasWorked = [...message.takings.keys()].some((generation) => hasSucceeded(message, generation, 'fixed'))
    const isLeft =
      hasWorked ||
      ((plan.hasSteps || plan.hasOutbox) && isRefused(message)) ||
      ['invalid', 'rejected', 'conflict'].includes(failureClass) ||
      failed.some(({ letter }) => letter.group.id === group)
    if (status === 'open' && isOld && !isLeft)
      journal.find('stuck', `${nameOf(message)} was not replayed after the deploy.`)
  }
}
