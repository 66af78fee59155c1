import type { LetterSummary } from '../../../lib/operator/protocol.ts'
import { SECOND } from '../../../lib/settings.ts'
import { type Execution, nameOf, type OperatorCall, type Replay, type SentMessage } from '../journal.ts'
import type { Simulation } from '../world/simulation.ts'
import { isDiscardedByPolicy, isDone } from './evidence.ts'
import { unsentOf } from './outbox.ts'
import { isStale } from './versions.ts'

function earlierInGroup({ journal }: Simulation, { event, order }: SentMessage): SentMessage[] {
  return [...journal.messages.values()].filter((other) => other.event.groupId === event.groupId && other.order < order)
}

/** A FIFO group runs in the order in which it was sent. */
export function checkFifoOrder(sim: Simulation): void {
  const { plan, journal } = sim
  for (const message of plan.fifo ? journal.messages.values() : []) {
    // A repeat of finished work is counted elsewhere.
    const starts = message.executions.filter(({ attempt, at }) => attempt && !isDone(sim, message, at))
    for (const earlier of earlierInGroup(sim, message)) {
      const overtakes = starts.filter((start) => !hasHadItsTurn(sim, earlier, start))
      if (overtakes.length === 0) continue
      if (message.movedBySqs || cameBeforeCollection(sim, message, earlier)) journal.excuse('reordered_at_queue_limit')
      else
        journal.find('out_of_order', `${nameOf(message)} overtook ${nameOf(earlier)} in ${overtakes[0].process.name}.`)
    }
  }
}

/** It was delivered after SQS had moved the earlier one to the DLQ, and before a tick had the chance to collect that. */
function cameBeforeCollection({ journal }: Simulation, { deliveries }: SentMessage, { movedBySqs }: SentMessage) {
  const next = deliveries.find(({ process }) => process.startedAt >= movedBySqs)?.process
  // What another collector has received stays hidden for 30 seconds, even if that one then dies.
  const isHiddenAt = (time: number) =>
    journal.operatorCalls.some(
      ({ process }) =>
        process.metFault &&
        process.calls.some(({ what, at }) => what === 'sqs ReceiveMessage' && at <= time && at > time - 31 * SECOND),
    )
  const couldCollect = ({ request, process: { startedAt, endedAt, metFault } }: OperatorCall) =>
    request.action === 'tick' &&
    startedAt > movedBySqs &&
    endedAt < next.startedAt &&
    !metFault &&
    !isHiddenAt(startedAt)
  return next && !journal.operatorCalls.some(couldCollect)
}

function hasHadItsTurn(sim: Simulation, earlier: SentMessage, { message, generation, at }: Execution): boolean {
  const isDiscarded = ({ discards }: SentMessage) => discards.some((time) => time <= at)
  const hasEnded = isDone(sim, earlier, at) || isStale(sim, earlier, at) || isDiscardedByPolicy(sim, earlier, at)
  if (hasEnded && unsentOf(earlier, at).length === 0) return true
  // One that was kept as stale has had its turn, whatever a replay with `rewind` makes of it.
  const wasRewound = earlier.rewinds.size > 0 && isStale(sim, earlier, earlier.executions[0]?.at)
  if (isDiscarded(earlier) || wasRewound) return true
  if (sim.plan.whenDead === 'skip') return generation > 0 || earlier.deaths.some((death) => death.at <= at)
  // A message that an operator has discarded, restored and replayed has left its group's order.
  return generation > 0 && isDiscarded(message)
}

/** One run, with nobody racing it, sends a FIFO group's letters in the order in which they were first sent. */
export function checkReplayOrder(sim: Simulation, sent: Replay[]): void {
  const last = new Map<string, SentMessage>()
  for (const { message } of sent.filter(({ message, at }) => !isDone(sim, message, at))) {
    const before = last.get(message.event.groupId)
    if (before?.order > message.order && !mayBeReplayedFirst(sim, before, message)) {
      sim.journal.find('out_of_order', `${nameOf(before)} was replayed before ${nameOf(message)}.`)
    }
    last.set(message.event.groupId, message)
  }
}

function mayBeReplayedFirst(sim: Simulation, later: SentMessage, earlier: SentMessage): boolean {
  // A blocked message that is discarded becomes a letter ahead of its turn. Restoring it does not put it back in line.
  const leftTheLine = later.discards.length > 0 && (earlier.deaths.length > 0 || isStale(sim, earlier))
  // Letters go by their time of death, and only here can an invocation fail in the millisecond of its receive.
  const diedAtOnce = later.deliveries.some(({ process }) => process.startedAt === earlier.movedBySqs)
  // The consumer keeps the replay of one that SQS moved from running early. One that was ignored has had its turn.
  return leftTheLine || diedAtOnce || Boolean(later.movedBySqs || earlier.ignoredAt)
}

/** Once the queues are empty, a message is blocked only behind an open letter of its own group. */
export function checkBlocked(sim: Simulation, blocked: LetterSummary[], letters: LetterSummary[]): void {
  const isOpen = ({ id }: SentMessage) => letters.some((letter) => letter.id === id && letter.status === 'open')
  for (const message of blocked.map(({ id }) => sim.journal.messages.get(id))) {
    // A finished message that was not acknowledged comes back, and waits behind a later letter to be found a duplicate.
    const isFinished = isDone(sim, message) || isStale(sim, message) || isDiscardedByPolicy(sim, message)
    const ahead = earlierInGroup(sim, isFinished ? { ...message, order: Infinity } : message)
    if (!ahead.some(isOpen)) {
      sim.journal.find('stuck', `${nameOf(message)} is blocked, and no earlier message of its group is an open letter.`)
    }
  }
}
