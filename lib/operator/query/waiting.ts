/** Reads the messages that wait for a retry. Nothing here writes. */

import { readSchedule } from '../../aws/scheduler.ts'
import { readCarrier } from '../../message/carrier.ts'
import type { Message } from '../../message/message.ts'
import { readIfArchived } from '../../store/archive.ts'
import { matchesRow } from '../../store/filing.ts'
import { partitionOf, SHARDS } from '../../store/letter-index.ts'
import type { MessageRow } from '../../store/message-row.ts'
import type { WaitingEntry, WaitingList } from '../../store/waiting.ts'
import { scheduleOf } from '../../store/where.ts'
import { type OperatorContext, ownConsumers } from '../context.ts'
import { queryShards } from '../table/indexes.ts'

export type Waiting = WaitingEntry & { position: string }

export function isInArchive({ retry }: Waiting): boolean {
  return retry?.state === 'parked' || retry?.state === 'released'
}

/** The entries of one of a consumer's lists, by first failure. An entry may be out of date: its row decides. */
export async function* waitingOn(
  context: OperatorContext,
  consumer: string,
  list: WaitingList,
  above?: string,
): AsyncGenerator<Waiting> {
  const partitions = SHARDS.map((shard) => partitionOf(consumer, list, shard))
  const query = { index: 'letters', partitions, above, expected: Number.POSITIVE_INFINITY } as const
  for await (const { position, summary } of queryShards(context, query)) yield { ...JSON.parse(summary), position }
}

export function scheduleGroupOf(context: OperatorContext, { consumer }: MessageRow): string | undefined {
  return ownConsumers(context).find(({ name }) => name === consumer)?.scheduleGroup
}

/** Nothing, if the schedule has fired or was never made. The message is then on its queue, out of reach. */
async function readScheduled(context: OperatorContext, row: MessageRow): Promise<Message | undefined> {
  const schedule = scheduleOf(row, scheduleGroupOf(context, row))
  const carrier = readCarrier((schedule && (await readSchedule(context.call, schedule))) ?? '')
  return carrier?.kind === 'retry' && matchesRow(carrier, row) ? carrier.message : undefined
}

/** The message of a row that is no letter, if it is in the archive or in Scheduler. */
export function readWaiting(context: OperatorContext, row: MessageRow): Promise<Message | undefined> {
  return row.archived ? readIfArchived(context, row) : readScheduled(context, row)
}
