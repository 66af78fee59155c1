import { groupBy } from '../../lists.ts'
import { isDrainRequest } from '../../message/carrier.ts'
import { SECOND } from '../../settings.ts'
import { type Block, blockKeyOf, isDraining, readBlocks } from '../../store/blocks.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'
import { type Hold, type Lane, observe } from '../lane.ts'
import { isKept, type Outcome } from '../outcome.ts'
import { deliver } from '../recover/deliver.ts'
import { fifoGroup, mayUnblock } from './group.ts'
import { resumptionOf, waitForCollection } from './moved-by-sqs.ts'

/** How long a group may run its blocked messages while other groups wait for the batch to end. */
const SHARED_DRAIN_MS = SECOND

/** A lane for each group. One read tells which groups are blocked. If it fails, none of their messages may run. */
export async function fifoLanes(invocation: Invocation, arrivals: Arrival[]): Promise<Lane[]> {
  const { aws, settings, config, deadline } = invocation
  const byGroupId = groupBy(arrivals, ({ delivery }) => delivery.groupId ?? '')
  const groups = Array.from(byGroupId.values(), (group) =>
    group.map((arrival) => ({ ...arrival, isFollowed: arrival !== group.at(-1) })),
  )
  // Messages that were blocked before a team chose `skip` still have to run.
  const needsBlocks = config.whenDead === 'block' || arrivals.some(mayUnblock)
  if (!needsBlocks) return groups.map((group) => laneWithoutBlock(invocation, group))

  const keys = Array.from(byGroupId.keys(), (groupId) => blockKeyOf(settings.consumer, groupId))
  let blocks: Block[]
  try {
    blocks = await readBlocks(aws, keys)
  } catch (outage) {
    const withOutage = (arrival: Arrival) => ({ ...arrival, outage })
    return groups.map((group) => laneWithoutBlock(invocation, group.map(withOutage)))
  }
  const reserveMs = groups.length > 1 ? deadline.timeLeft() - SHARED_DRAIN_MS : 0
  const resumedAt = resumptionOf(invocation)
  return blocks.map((block, index) => {
    const group = groups[index] ?? []
    const waiting = waitForCollection(invocation, group, resumedAt)
    if (!waiting) return laneWithBlock(invocation, group, block, reserveMs)
    return { arrivals: group, run: () => runInOrder(invocation, group, async () => waiting) }
  })
}

function laneWithoutBlock(invocation: Invocation, arrivals: Arrival[]): Lane {
  return {
    arrivals,
    run: (alone) => runInOrder(invocation, arrivals, (arrival) => deliver(invocation, arrival, alone)),
  }
}

function laneWithBlock(invocation: Invocation, arrivals: Arrival[], block: Block, reserveMs: number): Lane {
  return {
    arrivals,
    mayHideCrash: isDraining(block) && arrivals.some(({ delivery }) => delivery.receiveCount > 1),
    async run(alone) {
      const group = fifoGroup(invocation, block, {
        alone,
        reserveMs,
        observe: (arrival, work) => observe(invocation, arrival, work),
      })
      const messages = arrivals.filter(({ delivery }) => !isDrainRequest(delivery.body))
      const holds = await runInOrder(invocation, messages, group.deliver)
      if (holds.length > 0) return holds
      const hold = await group.finish(arrivals)
      return hold ? [hold] : []
    },
  }
}

/** Once one message stays on the queue, the rest of its group stay behind it, untried. */
async function runInOrder(
  invocation: Invocation,
  arrivals: Arrival[],
  deliverOne: (arrival: Arrival) => Promise<Outcome>,
): Promise<Hold[]> {
  const holds: Hold[] = []
  let waiting: Outcome | undefined
  for (const arrival of arrivals) {
    const work = () => (waiting ? { ...waiting, row: arrival.row } : deliverOne(arrival))
    const outcome = await observe(invocation, arrival, work)
    if (!isKept(outcome)) continue
    holds.push({ arrival, until: outcome.until })
    waiting = { status: 'postponed', until: outcome.until, reason: 'An earlier message of its group is waiting' }
  }
  return holds
}
