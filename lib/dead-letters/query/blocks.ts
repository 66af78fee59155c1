/** Reads what waits behind the letters of FIFO groups. Nothing here writes. */

import pMap from 'p-map'
import { isFifo } from '../../settings.ts'
import { type Block, blockKeyOf, lengthOf, readBlocks, waitingIds } from '../../store/blocks.ts'
import { retryOf } from '../../store/message-row.ts'
import type { RowKey } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'
import { readManyRows } from './rows.ts'

/** A message, by its row and its FIFO group. */
export type InGroup = RowKey & { groupId?: string }

/** The block of each message's group, in the same order. Nothing, for a message that came from no FIFO queue. */
export async function blocksOf(context: OperatorContext, messages: InGroup[]): Promise<(Block | undefined)[]> {
  const isOrdered = (consumer: string) =>
    context.consumers.some(({ name, queueArn }) => name === consumer && isFifo(queueArn))
  const keys = messages.map(({ consumer, groupId }) => groupId && isOrdered(consumer) && blockKeyOf(consumer, groupId))
  const blocks = (
    await readBlocks(
      context,
      keys.flatMap((key) => key || []),
    )
  ).values()
  return keys.map((key) => (key ? blocks.next().value : undefined))
}

/** How many messages wait behind each of these letters. `null` is for a FIFO letter that is not holding its group up. */
export async function countBehind(
  context: OperatorContext,
  letters: InGroup[],
): Promise<(number | null | undefined)[]> {
  const count = async (block: Block | undefined, index: number) =>
    block && (block.letterId === letters[index]?.id ? countWaiting(context, block) : null)
  return pMap(await blocksOf(context, letters), count, { concurrency: 10 })
}

export async function countWaiting(context: OperatorContext, block: Block): Promise<number> {
  if (!block.hasGaps) return lengthOf(block)
  const ids = new Set(await waitingIds(context, block))
  const keys = Array.from(ids, (id) => ({ consumer: block.consumer, id }))
  return (await readManyRows(context, keys)).filter((row) => retryOf(row) && !row.letter).length
}
