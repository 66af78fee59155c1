import pMap from 'p-map'
import type { Delivery } from '../message/delivery.ts'
import { isFifo } from '../settings.ts'
import { type Arrival, open } from './arrival.ts'
import { deliver } from './deliver.ts'
import type { Invocation } from './invocation.ts'
import { nextStep } from './next-step.ts'
import { isKept, type Outcome } from './outcome.ts'
import { recordCrash } from './recover.ts'
import { reportingStrayRejections } from './stray-rejections.ts'
import { hold } from './waits.ts'

/** Messages that must go one after another: a FIFO group, or a single message. */
type Lane = Arrival[]

/** Gives every delivery its outcome, and returns those that may be acknowledged. */
export async function runBatch(invocation: Invocation, deliveries: Delivery[]): Promise<Delivery[]> {
  const { aws, settings, config } = invocation
  const { concurrency } = config
  const stepOf = (arrival: Arrival) => nextStep(arrival, aws.host.now())
  const acknowledged: Delivery[] = []
  const kept: [Arrival, until: number][] = []

  async function run(lane: Lane, alone: boolean): Promise<void> {
    let waiting: Outcome | undefined
    for (const arrival of lane) {
      const outcome = await observe(invocation, arrival, () =>
        waiting ? { ...waiting, row: arrival.row } : deliver(invocation, arrival, alone),
      )
      if (isKept(outcome)) {
        kept.push([arrival, outcome.until])
        waiting = { status: 'postponed', until: outcome.until, reason: 'An earlier message of its group is waiting' }
      } else {
        acknowledged.push(arrival.delivery)
      }
    }
  }

  // Crashes are recorded before anything runs, since another crash would lose the evidence.
  const withCrash = (arrival: Arrival) =>
    stepOf(arrival).step === 'crashed' ? recordCrash(invocation, arrival) : arrival
  const arrivals = await pMap(await open(aws, settings.consumer, deliveries), withCrash, { concurrency })

  const lanes = isFifo(settings.queueArn) ? groupsOf(arrivals) : arrivals.map((arrival) => [arrival])
  const suspects = new Set(lanes.filter((lane) => lane.some((arrival) => stepOf(arrival).alone)))
  // Suspects go first, so that if one kills the process, no other message has started.
  for (const lane of suspects) await run(lane, true)
  const others = lanes.filter((lane) => !suspects.has(lane))
  await pMap(others, (lane) => run(lane, concurrency === 1 || others.length === 1), { concurrency })

  await Promise.all(kept.map(([arrival, until]) => hold(invocation, arrival, until)))
  return acknowledged
}

/** Every delivery passes through here, so this is where its outcome is logged and counted. */
async function observe({ deadline, report }: Invocation, arrival: Arrival, work: () => Outcome | Promise<Outcome>) {
  const started = deadline.timeLeft()
  const outcome = await reportingStrayRejections((error) => report.strayRejection(error, arrival.id), work)
  report.outcome(arrival, outcome, Math.round(started - deadline.timeLeft()))
  return outcome
}

function groupsOf(arrivals: Arrival[]): Lane[] {
  const groups = new Map<string | undefined, Lane>()
  for (const arrival of arrivals) {
    const { groupId } = arrival.delivery
    groups.set(groupId, [...(groups.get(groupId) ?? []), arrival])
  }
  return [...groups.values()]
}
