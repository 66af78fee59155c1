import { publishMetrics } from '../../aws/logs.ts'
import { HOUR, LETTER_METRICS, SECOND } from '../../settings.ts'
import { partitionOf, SHARDS } from '../../store/letter-index.ts'
import type { Counts } from '../api/fields.ts'
import { type OperatorContext, ownersNamed } from '../context.ts'
import type { Filter } from '../query/filter.ts'
import { nextMatches } from '../query/search.ts'
import { records } from '../table/records.ts'
import { readLetters } from '../table/rows.ts'
import { consumerCounters, NO_LETTERS, unsettledIn } from './counters.ts'

export interface Backlog {
  consumer: string
  letters: Counts
  /** The first death of the oldest unsettled letter. */
  oldest?: number
}

/**
 * Counts each consumer's letters. It publishes the counts too, so that an alarm ends as soon as someone has looked.
 * Collecting ends the alarm on a DLQ's depth, so a letter must ring this one even if it could not be counted:
 * with `countsBehind`, a counter of zero is checked against the index.
 */
export async function readBacklog(context: OperatorContext, { countsBehind }: { countsBehind: boolean }) {
  const backlogs = await backlogsOf(context, countsBehind).catch(async (error) => {
    await publishLetterMetrics(context, justOpened(context))
    throw error
  })
  const unsettled = backlogs.map(({ consumer, letters, oldest }) => {
    const atLeast = oldest === undefined ? 0 : 1
    return { consumer, count: Math.max(unsettledIn(letters), atLeast), oldest }
  })
  await publishLetterMetrics(context, unsettled)
  return backlogs
}

async function backlogsOf(context: OperatorContext, countsBehind: boolean): Promise<Backlog[]> {
  const counters = await consumerCounters.readMany(context, ownersNamed(context))
  return Promise.all(
    ownersNamed(context).map(async (consumer) => {
      const letters = counters.get(consumer)?.value.letters ?? NO_LETTERS
      const oldest = countsBehind || unsettledIn(letters) > 0 ? await oldestOf(context, consumer) : undefined
      return { consumer, letters, oldest }
    }),
  )
}

async function oldestOf(context: OperatorContext, consumer: string): Promise<number | undefined> {
  const filter: Filter = { consumer, statuses: ['open', 'replaying'] }
  const { candidates } = await nextMatches(context, filter, { expected: 1 }, () => false)
  const [row] = await readLetters(context, candidates)
  return row?.letter.firstDiedAt
}

/** What is known without reading the table: the consumers for which this invocation has opened a letter. */
function justOpened(context: OperatorContext) {
  const written = new Set(context.justWritten.map(({ shelf }) => shelf))
  return ownersNamed(context)
    .filter((consumer) => SHARDS.some((shard) => written.has(partitionOf(consumer, 'open', shard))))
    .map((consumer) => ({ consumer, count: 1 }))
}

interface Unsettled {
  consumer: string
  count: number
  /** The first death of the oldest, if it is known. */
  oldest?: number
}

/** Empty while the consumer has unsettled letters. */
interface ZeroState {
  zeroSince?: number
  quiet?: true
}

const zeroStates = records<ZeroState>('zeros')

/**
 * The letter alarms keep their state while there is no data, so they need a zero in order to end. But CloudWatch bills
 * every hour that has a value. So zeros are published until one has gone out an hour after the first, and then no more.
 * The hour puts that zero in a later period than the last count, which would otherwise hide it.
 */
async function publishLetterMetrics(context: OperatorContext, backlogs: Unsettled[]): Promise<void> {
  const names = backlogs.map(({ consumer }) => consumer)
  // Without them a zero may be published that was not needed, which only costs a little.
  const states = await zeroStates.readMany(context, names).catch(() => undefined)
  const now = context.host.now()

  async function publishOne({ consumer, count, oldest }: Unsettled): Promise<void> {
    const seen = states?.get(consumer) ?? { name: consumer, value: {} }
    if (count === 0 && seen.value.quiet) return
    const age = Math.max(Math.round((now - (oldest ?? now)) / SECOND), 0)
    // An age of zero would end the alarm on the oldest letter.
    const isAgeKnown = count === 0 || oldest !== undefined
    const values = { [LETTER_METRICS.unsettled]: count, ...(isAgeKnown && { [LETTER_METRICS.oldestAge]: age }) }
    publishMetrics(context.host, { ...context.settings, consumer }, values)
    // If this write fails, the next invocation makes it. Letters must stay readable while the table refuses writes.
    await zeroStates.change(context, seen, (state) => nextState(state, count, now)).catch(() => {})
  }
  await Promise.all(backlogs.map(publishOne))
}

/** Undefined if it stays as it is. */
function nextState({ zeroSince }: ZeroState, count: number, now: number): ZeroState | undefined {
  if (count > 0) return zeroSince === undefined ? undefined : {}
  if (zeroSince === undefined) return { zeroSince: now }
  return now - zeroSince >= HOUR ? { zeroSince, quiet: true } : undefined
}
