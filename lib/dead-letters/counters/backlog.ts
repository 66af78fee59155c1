import { SHARDS } from '../../store/letter-index.ts'
import type { Counts } from '../api/fields.ts'
import { type OperatorContext, ownersNamed } from '../context.ts'
import { queryShards } from '../partitions.ts'
import type { Filter } from '../query/filter.ts'
import { readLetters } from '../query/rows.ts'
import { nextMatches } from '../query/search.ts'
import { records } from '../records.ts'
import { consumerCounters, groupCounters, groupPartition, NO_LETTERS, unsettledIn } from './counters.ts'
import { publishLetterMetrics } from './letter-metrics.ts'

export interface Backlog {
  consumer: string
  letters: Counts
  /** The first death of the oldest unsettled letter. */
  oldest?: number
}

/**
 * Counts each consumer's letters. It publishes the counts too, so that an alarm ends as soon as someone has looked.
 * With `countsBehind`, a counter of zero is checked against the index, so that an uncounted letter rings the alarm.
 */
export async function readBacklog(context: OperatorContext, { countsBehind = false } = {}): Promise<Backlog[]> {
  const counters = await consumerCounters.readMany(context, ownersNamed(context))
  const backlogs = await Promise.all(
    ownersNamed(context).map(async (consumer) => {
      const letters = counters.get(consumer)?.value.letters ?? NO_LETTERS
      const oldest = countsBehind || unsettledIn(letters) > 0 ? await oldestOf(context, consumer) : undefined
      return { consumer, letters, oldest }
    }),
  )
  const unsettled = backlogs.map(({ consumer, letters, oldest }) => {
    const atLeast = oldest === undefined ? 0 : 1
    return { consumer, count: Math.max(unsettledIn(letters), atLeast), oldest }
  })
  await publishLetterMetrics(context, unsettled)
  return backlogs
}

async function oldestOf(context: OperatorContext, consumer: string): Promise<number | undefined> {
  const filter: Filter = { consumer, statuses: ['open', 'replaying'] }
  const { candidates } = await nextMatches(context, filter, { expected: 1 }, () => false)
  const [row] = await readLetters(context, candidates)
  return row?.letter.firstDiedAt
}

const nameLists = records<string[]>('names')
const EVER_DEPLOYED = 'consumers'

/** Letters are indexed by consumer, and SSM forgets a removed one. So one row keeps every name that has been seen. */
export async function removedConsumers(context: OperatorContext): Promise<string[]> {
  const deployed = context.consumers.map(({ name }) => name)
  const seen = await nameLists.read(context, EVER_DEPLOYED)
  const names = [...new Set([...(seen?.value ?? (await namesInGroups(context))), ...deployed])].sort()
  // If this write fails, the next invocation makes it. Letters must stay readable while the table refuses writes.
  if (names.length !== seen?.value.length)
    await nameLists.replace(context, seen ?? { name: EVER_DEPLOYED }, names).catch(() => {})
  return names.filter((name) => !deployed.includes(name))
}

/** Runs once, for a table that was written before that row existed. */
async function namesInGroups(context: OperatorContext): Promise<Set<string>> {
  const partitions = SHARDS.flatMap((shard) => [groupPartition(false, shard), groupPartition(true, shard)])
  const names = new Set<string>()
  const entries = queryShards(context, { index: 'letters', partitions, expected: 1000 })
  for await (const { seen } of groupCounters.listed(context, entries)) names.add(seen.value.consumer)
  return names
}
