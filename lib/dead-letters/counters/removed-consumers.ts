import { SHARDS } from '../../store/letter-index.ts'
import type { Desk } from '../desk.ts'
import { portions } from '../portions.ts'
import { records } from '../records.ts'
import { scan } from '../shelves.ts'
import { groupShelf, groupTallies } from './tallies.ts'

const nameLists = records<string[]>('names')
const EVER_DEPLOYED = 'consumers'

/** Letters are indexed by consumer, and SSM forgets a removed one. So one row keeps every name that has been seen. */
export async function removedConsumers(desk: Desk): Promise<string[]> {
  const deployed = desk.consumers.map(({ name }) => name)
  const seen = await nameLists.read(desk, EVER_DEPLOYED)
  const names = [...new Set([...(seen?.value ?? (await namesInGroups(desk))), ...deployed])].sort()
  // If this write fails, the next invocation makes it. Letters must stay readable while the table refuses writes.
  if (names.length !== seen?.value.length)
    await nameLists.replace(desk, seen ?? { name: EVER_DEPLOYED }, names).catch(() => {})
  return names.filter((name) => !deployed.includes(name))
}

/** Runs once, for a table that was written before that row existed. */
async function namesInGroups(desk: Desk): Promise<Set<string>> {
  const shelves = SHARDS.flatMap((shard) => [groupShelf(false, shard), groupShelf(true, shard)])
  const names = new Set<string>()
  for await (const entries of portions(scan(desk, { index: 'letters', shelves, expected: 1000 }), 1000)) {
    const ids = entries.map(({ summary }) => summary)
    for (const { value } of (await groupTallies.readMany(desk, ids)).values()) names.add(value.consumer)
  }
  return names
}
