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

/** Each consumer's letters in numbers. They are published too, so that an alarm ends as soon as someone has looked. */
export async function readBacklog(context: OperatorContext): Promise<Backlog[]> {
  const counters = await consumerCounters.readMany(context, ownersNamed(context))
  const backlogs = await Promise.all(
    ownersNamed(context).map(async (consumer) => {
      const letters = counters.get(consumer)?.value.letters ?? NO_LETTERS
      const oldest = unsettledIn(letters) > 0 ? await oldestOf(context, consumer) : undefined
      return { consumer, letters, oldest }
    }),
  )
  const unsettled = backlogs.map(({ consumer, letters, oldest }) => ({ consumer, count: unsettledIn(letters), oldest }))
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
