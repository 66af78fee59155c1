/** A consumer runs a FIFO group's blocked messages whenever the group has a delivery. A nudge gives an idle group one. */

import pMap from 'p-map'
import { queue } from '../aws/sqs.ts'
import { NUDGE } from '../message/carrier.ts'
import { type Block, isDraining, isUnsettled, lengthOf, noteGap } from '../store/blocks.ts'
import { AT_ONCE, type Deadline, type OperatorContext, ownConsumerNamed, ownConsumers } from './context.ts'
import { pausedUntil } from './pause.ts'
import { blocksOf, type InGroup, listBlocks } from './query/blocks.ts'
import { readManyRows } from './query/rows.ts'

/** Call this once a letter or a blocked message has been discarded. It can be repeated. */
export async function afterDiscard(context: OperatorContext, message: InGroup): Promise<void> {
  const [block] = await blocksOf(context, [message])
  if (!block) return
  if (block.letterId !== message.id && lengthOf(block) > 0) await noteGap(context, block)
  if (context.removed.includes(message.consumer)) return
  // A consumer may be just about to put a message behind this letter, or to find that this is the next one to die.
  if (block.letterId === message.id || isDraining(block)) {
    await nudge(context, { ...block, groupId: message.groupId }, context.host.uuid())
  }
}

/**
 * Nudges each group whose messages are free to run, in case no delivery is left to bring it back. `blocked` checks the
 * groups whose letter was settled without a nudge. That takes a read for each, so only the hourly sweep asks for it.
 */
export async function nudgeIdleGroups(
  context: OperatorContext,
  states: ('blocked' | 'draining')[],
  deadline: Deadline,
) {
  for (const { name: consumer, disabled } of ownConsumers(context)) {
    for await (const blocks of listBlocks(context, consumer, states)) {
      if (deadline()) return
      // Nothing receives from its queue, so nudges would only pile up there.
      if (disabled || (await pausedUntil(context, [consumer])) > context.host.now()) break
      const keys = blocks.flatMap(({ letterId: id }) => (id ? { consumer, id } : []))
      const letters = await readManyRows(context, keys)
      const unsettled = new Set<unknown>(letters.filter(isUnsettled).map(({ id }) => id))
      const free = blocks.filter((block) => !unsettled.has(block.letterId))
      // While the first message waits for a retry, the revision stays, and SQS drops four nudges in five.
      await pMap(free, (block) => nudge(context, block, `nudge-${block.revision}`), AT_ONCE)
    }
  }
}

function nudge(context: OperatorContext, { consumer, groupId }: Block, deduplicationId: string): Promise<unknown> {
  const workQueue = queue(context.call, ownConsumerNamed(context, consumer).queueUrl)
  return workQueue.send({ body: NUDGE, attributes: {}, groupId, deduplicationId })
}
