import type { Plan } from '../plan.ts'
import type { Clock } from './clock.ts'
import { seeded } from './random.ts'

/** What can happen to one call. */
export const CALL_FAULTS = [
  'crash-before',
  'crash-after',
  'throttle',
  /** No answer, and no effect. */
  'hang',
  'lost-answer',
  /** No answer, and the effect comes after the caller has given up. */
  'late-effect',
  /** The call succeeds, but for some entries of its batch. */
  'failed-entries',
] as const

/** What can happen between the queue and the function. */
const DELIVERY_FAULTS = [
  'duplicate-delivery',
  'reordering',
  'lost-acknowledgement',
  'lambda-throttle',
  'schedule-twice',
  'schedule-refused',
] as const

export const FAULTS = [...CALL_FAULTS, ...DELIVERY_FAULTS]
export const OUTAGES = ['dynamodb', 'dynamodb', 'scheduler', 'dlq', 'sqs', 's3', 'lambda', 'postgres'] as const

export type CallFault = (typeof CALL_FAULTS)[number] | 'refusal'
export type Faults = ReturnType<typeof createFaults>

/** A crash ends all the calls of its invocation, so it is rarer. */
const CALL_WEIGHTS = { 'crash-before': 0.5, 'crash-after': 0.5, 'failed-entries': 3 }

/** The chance that the retry of a failed call fails too. At the ordinary rate, retries would hide nearly every fault. */
const REPEAT_RATE = 0.5

/** Decides which faults to inject, and counts them. There are none after the fault phase. */
export function createFaults(plan: Plan, clock: Clock) {
  const random = seeded(plan.seed, 'weather')
  const start = clock.now()
  const counts: Record<string, number> = {}
  const begun = new Set<object>()
  const isFaultPhase = () => clock.now() < start + plan.faultPhaseMs

  function count<Fault extends string>(fault: Fault): Fault {
    counts[fault] = (counts[fault] ?? 0) + 1
    return fault
  }

  /** An outage counts as one fault, however many calls it fails. */
  function outageOf(...targets: string[]) {
    const time = clock.now() - start
    const outage = plan.outages.find(
      ({ of, from, lasts }) => targets.includes(of) && time >= from && time < from + lasts,
    )
    if (!outage || !isFaultPhase()) return undefined
    if (!begun.has(outage)) count('outage')
    begun.add(outage)
    return outage.how
  }

  return {
    counts,
    isFaultPhase,
    outageOf,

    forCall(targets: string[], hasEntries: boolean, followsFault: boolean): CallFault | undefined {
      const outage = outageOf(...targets)
      if (outage || !isFaultPhase() || !random.chance(followsFault ? REPEAT_RATE : plan.faultRate)) return outage
      const possible = CALL_FAULTS.filter(
        (each) => plan.faults.includes(each) && (hasEntries || each !== 'failed-entries'),
      )
      if (possible.length === 0) return undefined
      return count(random.weighted(Object.fromEntries(possible.map((each) => [each, CALL_WEIGHTS[each] ?? 1]))))
    },

    inject(fault: (typeof DELIVERY_FAULTS)[number]): boolean {
      const injected = isFaultPhase() && plan.faults.includes(fault) && random.chance(plan.faultRate)
      if (injected) count(fault)
      return injected
    },
  }
}
