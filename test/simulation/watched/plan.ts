import { MINUTE, SECOND } from '../../../lib/settings.ts'
import { FAULTS } from '../world/faults.ts'
import { seeded } from '../world/random.ts'

export type WatchedPlan = ReturnType<typeof watchedPlanOf>

const FAULT_PHASE_MS = 6 * MINUTE

/** One seed in ten. The draw has a stream of its own, so it changes nothing for the others. */
export function playsWatched(seed: number): boolean {
  return seeded(seed, 'watched queue').chance(0.1)
}

/** Everything that such a seed decides up front. */
export function watchedPlanOf(seed: number) {
  const random = seeded(seed, 'watched plan')
  const fifo = random.chance(0.3)
  const moment = () => random.between(0, FAULT_PHASE_MS - MINUTE)
  const bodyOf = (number: number) => (random.chance(0.6) ? '{"job":"refresh"}' : `{"job":${number}}`)
  return {
    seed,
    fifo,
    maxReceiveCount: random.between(1, 2),
    visibilitySeconds: random.pick([1, 2]),
    /** As MassTransit does, the consumer puts a failed message in the DLQ itself, which gives it a new id. */
    copiesToDlq: random.chance(0.25),
    /** Most die at the start. The rest come while operators are at work, many with the body of a letter. */
    messages: Array.from({ length: random.between(10, 14) }, (_, number) => ({
      body: bodyOf(number),
      groupId: fifo ? random.pick(['a', 'b', 'c']) : undefined,
      at: random.chance(0.6) ? random.between(0, 10 * SECOND) : moment(),
    })),
    /** The consumer starts broken. At each of these times it recovers, or breaks again. */
    turns: Array.from({ length: random.between(0, 2) }, () => MINUTE + moment()),
    operators: random.between(1, 2),
    faultPhaseMs: FAULT_PHASE_MS,
    faultRate: random.pick([0.01, 0.03, 0.06, 0.12]),
    faults: FAULTS.filter(() => random.chance(0.75)),
    outages: Array.from({ length: random.between(0, 1) }, () => ({
      of: random.pick(['dynamodb', 'sqs', 'dlq', 's3', 'scheduler']),
      how: random.pick(['throttle', 'hang', 'refusal'] as const),
      from: moment(),
      lasts: random.pick([5 * SECOND, 30 * SECOND, 5 * MINUTE]),
    })),
    indexLagMs: random.pick([0, 0, 300, 3000]),
  }
}
