import pMap from 'p-map'
import { isNudge } from '../message/carrier.ts'
import type { Delivery } from '../message/delivery.ts'
import { isFifo, SECOND } from '../settings.ts'
import { type Block, blockKeyOf, isDraining, readBlocks } from '../store/blocks.ts'
import { type Arrival, open } from './arrival.ts'
import { deliver } from './deliver.ts'
import { fifoGroup, mayUnblock } from './fifo-group.ts'
import type { Invocation } from './invocation.ts'
import { nextStep } from './next-step.ts'
import { isKept, type Outcome } from './outcome.ts'
import { recordCrash } from './recover.ts'
import { reportingStrayRejections } from './stray-rejections.ts'
import { hold } from './waits.ts'

/** Messages that must go one after another: a FIFO group, or a single message. */
interface Lane {
  arrivals: Arrival[]
  block?: Block
}

/** How long a group may run its blocked messages while other groups wait for the batch to end. */
const SHARED_DRAIN_MS = SECOND

/** Gives every delivery its outcome, and returns those that may be acknowledged. */
export async function runBatch(invocation: Invocation, deliveries: Delivery[]): Promise<Delivery[]> {
  const { aws, settings, config } = invocation
  const { concurrency } = config
  const stepOf = (arrival: Arrival) => nextStep(arrival, aws.host.now())
  const isFifoQueue = isFifo(settings.queueArn)
  /** The arrivals that stay on the queue, and until when. */
  const kept = new Map<Arrival, number>()

  async function run({ arrivals, block }: Lane, alone: boolean): Promise<void> {
    const group =
      block &&
      fifoGroup(invocation, block, { alone, reserveMs, observe: (arrival, work) => observe(invocation, arrival, work) })
    let waiting: Outcome | undefined
    for (const arrival of arrivals) {
      if (group && isNudge(arrival.delivery.body)) continue
      const outcome = await observe(invocation, arrival, () =>
        waiting ? { ...waiting, row: arrival.row } : (group?.deliver(arrival) ?? deliver(invocation, arrival, alone)),
      )
      if (isKept(outcome)) {
        kept.set(arrival, outcome.until)
        waiting = { status: 'postponed', until: outcome.until, reason: 'An earlier message of its group is waiting' }
      }
    }
    const staying = waiting ? undefined : await group?.finish(arrivals)
    if (staying) kept.set(...staying)
  }

  // Crashes are recorded before anything runs, since another crash would lose the evidence.
  const withCrash = (arrival: Arrival) =>
    stepOf(arrival).step === 'crashed' ? recordCrash(invocation, arrival) : arrival
  const opened = await open(aws, settings.consumer, deliveries)
  const arrivals = opened.some(({ row }) => row?.mark) ? await pMap(opened, withCrash, { concurrency }) : opened

  const lanes: Lane[] = isFifoQueue
    ? await groupsOf(invocation, arrivals)
    : arrivals.map((arrival) => ({ arrivals: [arrival] }))
  const reserveMs = lanes.length > 1 ? invocation.deadline.timeLeft() - SHARED_DRAIN_MS : 0
  // If a blocked message killed the process, only its own row shows that, and it has not been read yet.
  const isSuspect = ({ arrivals, block }: Lane) =>
    arrivals.some(
      (arrival) => stepOf(arrival).alone || (arrival.delivery.receiveCount > 1 && block && isDraining(block)),
    )
  const suspects = new Set(lanes.filter(isSuspect))
  // Suspects go first, so that if one kills the process, no other message has started.
  for (const lane of [...suspects].sort(byFewestCrashes)) await run(lane, true)
  const others = lanes.filter((lane) => !suspects.has(lane))
  // While some messages record their ends, as many others may run. With a concurrency of 1, nothing overlaps at all.
  const lanesAtOnce = concurrency === 1 ? 1 : 2 * concurrency
  await pMap(others, (lane) => run(lane, concurrency === 1 || others.length === 1), { concurrency: lanesAtOnce })

  await Promise.all(Array.from(kept, ([arrival, until]) => hold(invocation, arrival, until)))
  return lanes
    .flatMap((lane) => lane.arrivals)
    .filter((arrival) => !kept.has(arrival))
    .map(({ delivery }) => delivery)
}

/**
 * If a bad deploy crashes on every message, this spreads the crashes over the batch, so that an incident opens before
 * the first message has used up its attempts.
 */
function byFewestCrashes(a: Lane, b: Lane): number {
  const crashesOf = ({ arrivals }: Lane) => arrivals[0]?.row?.failures.crashed ?? 0
  return crashesOf(a) - crashesOf(b)
}

/** Every delivery passes through here, so this is where its outcome is logged and counted. */
async function observe({ deadline, report }: Invocation, arrival: Arrival, work: () => Outcome | Promise<Outcome>) {
  const started = deadline.timeLeft()
  const outcome = await reportingStrayRejections((error) => report.strayRejection(error, arrival.id), work)
  report.outcome(arrival, outcome, Math.round(started - deadline.timeLeft()))
  return outcome
}

/** One read tells which of a batch's groups are blocked. If it fails, none of their messages may run. */
async function groupsOf({ aws, settings, config }: Invocation, arrivals: Arrival[]): Promise<Lane[]> {
  const groups = new Map<string, Arrival[]>()
  for (const arrival of arrivals) {
    const { groupId = '' } = arrival.delivery
    const group = groups.get(groupId) ?? []
    groups.set(groupId, group)
    group.push(arrival)
  }
  const lanes = Array.from(groups.values(), (arrivals) => ({ arrivals }))
  // Messages that were blocked before a team chose `skip` still have to run.
  if (config.whenDead === 'skip' && !arrivals.some(mayUnblock)) return lanes
  const keys = Array.from(groups.keys(), (groupId) => blockKeyOf(settings.consumer, groupId))
  return readBlocks(aws, keys).then(
    (blocks) => lanes.map((lane, index) => ({ ...lane, block: blocks[index] })),
    (outage) => lanes.map(({ arrivals }) => ({ arrivals: arrivals.map((arrival) => ({ ...arrival, outage })) })),
  )
}
