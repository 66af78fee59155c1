/** What `status` says of the letters that were kept because their version was stale. */

import { groupBy, sum } from '../../lists.ts'
import { SHARDS, stalePartition } from '../../store/letter-index.ts'
import type { NextStep } from '../api/fields.ts'
import type { ConsumerStatus } from '../api/status.ts'
import type { OperatorContext } from '../context.ts'
import { cutPage } from '../paging.ts'
import { queryShards } from '../table/indexes.ts'
import { counted } from '../wording.ts'

/** Counting reads an index entry for each letter, so it stops here. */
const MAX_COUNTED = 10_000

/** Gives a function from a consumer's name to its count. */
export async function countStale(context: OperatorContext) {
  const entries = queryShards(context, { index: 'uncounted', partitions: SHARDS.map(stalePartition), expected: 1000 })
  const { listed, goOnFrom } = await cutPage(entries, { limit: MAX_COUNTED })
  const byConsumer = groupBy(listed, ({ summary }) => JSON.parse(summary).consumer)
  return (name: string) => ({ stale: byConsumer.get(name)?.length, moreStale: goOnFrom ? (true as const) : undefined })
}

export function staleSentence(consumers: ConsumerStatus[]): string {
  const affected = consumers.filter(({ stale }) => stale)
  const total = sum(affected.map(({ stale = 0 }) => stale))
  if (total === 0) return ''
  const atLeast = consumers.some(({ moreStale }) => moreStale) ? 'At least ' : ''
  const where = affected.length === 1 ? affected[0]?.name : counted(affected.length, 'consumer')
  const [has, it] = total === 1 ? ['has', 'it'] : ['have', 'them']
  return `${atLeast}${counted(total, 'event')} in ${where} ${has} not run because of a higher version, which may be wrong. Replay or discard ${it}.`
}

export function staleAdvice(consumers: ConsumerStatus[]): NextStep[] {
  const consumer = consumers.find(({ stale }) => stale)?.name
  if (!consumer) return []
  const where = { consumer, status: 'discarded', class: 'conflict' }
  return [
    { to: 'list the stale events', send: { action: 'list', where } },
    { to: 'see which versions their subjects have now', send: { action: 'replay', where, dryRun: true } },
  ]
}
