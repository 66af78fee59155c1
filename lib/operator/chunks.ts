import pMap from 'p-map'
import { groupBy } from '../lists.ts'
import { MAX_MESSAGE_BYTES } from '../message/message.ts'

/** Lambda takes and gives 6 MB at most. This leaves room for whatever goes with the letters. */
export const MAX_PAYLOAD_BYTES = 5 * MAX_MESSAGE_BYTES

/** Enough to fill the batches that a queue's client has in flight. Each lane may hold a message of 1 MiB. */
const MAX_LANES = 160

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value))
}

/** Cuts a series into lists that each weigh at most `maxWeight`. An item that is heavier than that goes alone. */
export async function* chunks<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  maxWeight: number,
  weigh: (item: Item) => number = () => 1,
): AsyncGenerator<Item[]> {
  let chunk: Item[] = []
  let weight = 0
  for await (const item of items) {
    const added = weigh(item)
    if (chunk.length > 0 && weight + added > maxWeight) {
      yield chunk
      chunk = []
      weight = 0
    }
    chunk.push(item)
    weight += added
  }
  if (chunk.length > 0) yield chunk
}

/**
 * Runs lanes side by side, and the items of a lane one after another. A failure ends its lane, so nothing overtakes it.
 * The result is the failures.
 */
export async function inLanes<Item>(
  items: Item[],
  laneOf: (item: Item) => string,
  work: (item: Item) => Promise<void>,
): Promise<unknown[]> {
  const failures: unknown[] = []
  async function runLane(lane: Item[]): Promise<void> {
    for (const item of lane) await work(item)
  }
  const lanes = groupBy(items, laneOf).values()
  await pMap(lanes, (lane) => runLane(lane).catch((error) => failures.push(error)), { concurrency: MAX_LANES })
  return failures
}
