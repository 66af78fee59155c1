import pMap from 'p-map'
import type { Delivery } from '../message/delivery.ts'
import { isFifo } from '../settings.ts'
import { type Arrival, open } from './arrival.ts'
import { deliver } from './deliver.ts'
import { failedByCrash } from './failure.ts'
import { holdSeconds } from './hold.ts'
import type { Invocation } from './invocation.ts'
import { judge } from './judge.ts'
import { nextStep } from './next-step.ts'
import { isKept, type Kept } from './outcome.ts'
import { recordFailure } from './record.ts'
import { reportingStrayRejections } from './stray-rejections.ts'

/** Messages that must go one after another: a FIFO group, or a single message. */
type Lane = Arrival[]

/** Gives every delivery its outcome, and returns those that may be acknowledged. */
export async function runBatch(invocation: Invocation, deliveries: Delivery[]): Promise<Delivery[]> {
  const { aws, settings, job, deadline, report } = invocation
  const { concurrency } = job
  const acknowledged: Delivery[] = []
  const kept: [Arrival, Kept][] = []

  async function run(lane: Lane, alone: boolean): Promise<void> {
    let blocked: Kept | undefined
    for (const arrival of lane) {
      const started = deadline.timeLeft()
      const reportStray = (error: unknown) => report.strayRejection(error, arrival.id)
      const outcome =
        blocked ?? (await reportingStrayRejections(reportStray, () => deliver(invocation, arrival, alone)))
      report.outcome(arrival, outcome, Math.round(started - deadline.timeLeft()))
      if (isKept(outcome)) {
        kept.push([arrival, outcome])
        blocked = { status: 'postponed', until: outcome.until, reason: 'An earlier message of its group is waiting' }
      } else {
        acknowledged.push(arrival.delivery)
      }
    }
  }

  const arrivals = await open(invocation, deliveries)
  const stepOf = (arrival: Arrival) => nextStep(arrival, aws.host.now())
  // Before anything runs: another crash must not take the evidence of this one with it.
  const convicts = arrivals.filter((arrival) => stepOf(arrival).step === 'convict')
  await pMap(convicts, (arrival) => convict(invocation, arrival), { concurrency })

  const lanes = isFifo(settings.queueArn) ? groupsOf(arrivals) : arrivals.map((arrival) => [arrival])
  const suspects = new Set(lanes.filter((lane) => lane.some((arrival) => stepOf(arrival).alone)))
  // Suspects go first, so that if one kills the process, no other message has started.
  for (const lane of suspects) await run(lane, true)
  const others = lanes.filter((lane) => !suspects.has(lane))
  await pMap(others, (lane) => run(lane, concurrency === 1 || others.length === 1), { concurrency })

  await Promise.all(kept.map(([arrival, { until }]) => hold(invocation, arrival, until)))
  return acknowledged
}

function groupsOf(arrivals: Arrival[]): Lane[] {
  const groups = new Map<string | undefined, Lane>()
  for (const arrival of arrivals) {
    const { groupId } = arrival.delivery
    groups.set(groupId, [...(groups.get(groupId) ?? []), arrival])
  }
  return [...groups.values()]
}

async function convict(invocation: Invocation, arrival: Arrival): Promise<void> {
  const crash = { ...judge(invocation, invocation.job, failedByCrash()), onlyWithMark: arrival.row?.mark?.token }
  await recordFailure(invocation, arrival, crash).catch((outage) => Object.assign(arrival, { outage }))
}

async function hold({ aws, settings, workQueue, report }: Invocation, arrival: Arrival, until: number): Promise<void> {
  try {
    await workQueue.hold(arrival.delivery.receiptHandle, holdSeconds(settings, until, aws.host.now()))
  } catch (error) {
    report.warn(arrival, 'The message could not be held, so it comes back after the visibility timeout', error)
  }
}
