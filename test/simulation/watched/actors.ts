import { MINUTE, SECOND, SWEEP_REQUEST } from '../../../lib/settings.ts'
import type { Operate } from '../actors/replay-function.ts'
import { seeded } from '../world/random.ts'
import type { WatchedSimulation } from './simulation.ts'

const ACTIONS = { replayAll: 5, replayIds: 2, discard: 2, restore: 1, sweep: 0.5 }

/** The producer, and a consumer that knows nothing of Reprieve. Returns a function that mends the consumer for good. */
export function startTraffic({ plan, clock, random, journal, workQueue, deadLetterQueue }: WatchedSimulation) {
  let isBroken = true

  function send(queue: typeof workQueue, { body, groupId }: { body: string; groupId?: string }) {
    const { id } = queue.send({ body, attributes: {}, groupId, deduplicationId: groupId && random.uuid() })
    return journal.messages.get(id)
  }

  function consume(): void {
    for (const message of workQueue.receive(10)) {
      if (isBroken && !plan.copiesToDlq) continue
      if (isBroken) Object.assign(send(deadLetterQueue, message), { from: 'copy', diedAt: clock.now() })
      else journal.messages.get(message.id).handled = true
      workQueue.delete(workQueue.receiptHandleOf(message))
    }
  }

  function setBroken(broken: boolean): void {
    isBroken = broken
  }

  for (const message of plan.messages) {
    clock.after(message.at, () => Object.assign(send(workQueue, message), { from: 'producer' }))
  }
  for (const at of plan.turns) clock.after(at, () => setBroken(!isBroken))
  clock.follow({ dueAt: () => workQueue.nextDueAt(), fire: consume })
  return () => setBroken(false)
}

/** Scheduler, which wakes a run and sends the tick. Two ticks are enough, since each answer collects too. */
export function startSchedules({ plan, clock, world, faults }: WatchedSimulation, operate: Operate): void {
  clock.follow({
    dueAt: world.scheduler.nextDueAt,
    fire: () => world.scheduler.fireDue(() => (faults.inject('schedule-twice') ? 2 : 1)),
  })
  clock.follow({ dueAt: world.lambda.nextDueAt, fire: () => void world.lambda.startDue() })
  for (const at of [MINUTE / 2, plan.faultPhaseMs / 2]) clock.after(at, () => void operate({ action: 'tick' }))
}

/** People on call. They act at the same moments, so they race for the same letters. */
export function startOperators({ plan, clock, journal }: WatchedSimulation, operate: Operate): void {
  const random = seeded(plan.seed, 'operators')

  /** Asks again under the same run id if no answer comes, and sometimes although one does. */
  async function change(request: object): Promise<void> {
    const runId = `run-${random.between(0, 1e9)}`
    const asked = { ...request, runId, by: 'on-call', waitSeconds: random.pick([0, 0, 2]) }
    const answer = operate(asked)
    const followUp = random.weighted({ none: 5, repeat: 1, cancel: 3 })
    if (followUp !== 'none') {
      await clock.sleep(random.pick([1100, 1300, 3 * SECOND, 10 * SECOND]))
      await operate(followUp === 'repeat' ? asked : { action: 'cancel', runId })
    }
    if (!(await answer)) await operate(asked)
  }

  function act(action: keyof typeof ACTIONS): Promise<unknown> {
    const dead = [...journal.messages.values()].filter(({ diedAt, from }) => diedAt && from !== 'replay')
    const ids = random.shuffled(dead.map(({ id }) => id)).slice(0, random.between(1, 4))
    const pace = { rate: random.pick([undefined, undefined, 5]), tolerance: random.pick([undefined, 1]) }
    if (action === 'sweep' || ids.length === 0) return operate(SWEEP_REQUEST)
    if (action === 'discard') return change({ action, ids, reason: 'Not wanted' })
    if (action === 'restore') return change({ action, all: true })
    return change({ action: 'replay', ...(action === 'replayAll' ? { all: true } : { ids }), ...pace })
  }

  for (let moments = random.between(1, 2); moments > 0; moments--) {
    const at = random.between(MINUTE, plan.faultPhaseMs - MINUTE)
    for (let operator = 0; operator < plan.operators; operator++) {
      const action =
        operator === 0 ? random.pick(['replayAll', 'replayAll', 'replayIds'] as const) : random.weighted(ACTIONS)
      clock.after(at + random.pick([0, 20, 200, 1200]), () => void act(action))
    }
  }
}
