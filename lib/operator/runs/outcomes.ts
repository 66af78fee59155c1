import pMap from 'p-map'
import { groupBy } from '../../lists.ts'
import type { LetterRow } from '../../store/letter.ts'
import type { OperatorContext } from '../context.ts'
import { errorLineOf } from '../query/describe.ts'
import { countReturns } from '../watched/sent-letters.ts'
import { destinationNamed } from './destination.ts'
import { type Health, healthAfter, isFailing, type News, UNTRIED } from './health.ts'
import { type InFlight, MAX_EXAMPLES, type Progress } from './state.ts'
import { isHeldBack, pollLetters, type ReplayResult } from './to-consumer.ts'

const NEWS: Record<ReplayResult, News> = {
  resolved: 'succeeded',
  sent: 'outwaited',
  skipped: 'skipped',
  lost: 'skipped',
  deadAgain: 'failed',
  retrying: 'failed',
}

export function healthOf({ health }: Progress, consumer: string): Health {
  return (Object.hasOwn(health, consumer) && health[consumer]) || UNTRIED
}

/** Brings `progress` up to date with what became of the letters sent. True if there was news. */
export async function pollOutcomes(context: OperatorContext, progress: Progress): Promise<boolean> {
  const byConsumer = groupBy(progress.flights, ({ consumer }) => consumer)
  const polled = await pMap(byConsumer, ([name, letters]) => {
    return destinationNamed(context, name)?.poll(letters) ?? pollLetters(context, letters)
  })
  const flights: InFlight[] = []
  let hasNews = false
  for (const { sent: flight, row, outcome } of polled.flat()) {
    if (!row || !outcome || (outcome === 'retrying' && flight.failing)) {
      flights.push(flight)
      continue
    }
    hasNews = true
    if (outcome === 'retrying') flights.push({ ...flight, failing: true })
    else progress.outcomes[outcome] = (progress.outcomes[outcome] ?? 0) + 1
    if (outcome === 'deadAgain' && wasSentToWatched(row, flight)) progress.returned = (progress.returned ?? 0) + 1
    if (outcome === 'resolved' || !(flight.failing || isHeldBack(row, flight)))
      recordHealth(progress, row, NEWS[outcome])
    if (outcome === 'resolved') progress.failures = progress.failures.filter(({ id }) => id !== row.id)
  }
  progress.flights = flights
  return hasNews
}

function wasSentToWatched({ letter }: LetterRow, { generation }: InFlight): boolean {
  return letter.history.some((event) => event.outcome === 'sent' && event.generation === generation)
}

/** The outcomes, corrected for the letters that came back from a watched queue after the run had counted them as sent. */
export async function outcomesNow(context: OperatorContext, runId: string, { outcomes, returned = 0 }: Progress) {
  const { sent, deadAgain } = outcomes
  if (!sent) return outcomes
  const late = Math.min(Math.max((await countReturns(context, runId, sent + returned)) - returned, 0), sent)
  return { ...outcomes, sent: sent - late, deadAgain: deadAgain + late }
}

function recordHealth(progress: Progress, { id, consumer, cause }: LetterRow, news: News): void {
  progress.health[consumer] = healthAfter(healthOf(progress, consumer), news)
  if (news === 'failed' && progress.failures.length < MAX_EXAMPLES) {
    progress.failures.push({ id, consumer, class: cause.class, error: errorLineOf(cause.error) })
  }
}

/** Why the run should stop, if a consumer fails too many of its letters. */
export function whyFailing(progress: Progress, tolerance?: number): string | undefined {
  const [consumer, health] = Object.entries(progress.health).find(([, each]) => isFailing(each, tolerance)) ?? []
  if (!health) return undefined
  const share = `${Math.round(health.failed)} of its last ${Math.round(health.failed + health.succeeded)}`
  const example = progress.failures.findLast((failure) => failure.consumer === consumer)
  const how = example ? `, as ${example.class} with ${JSON.stringify(example.error)}` : ''
  return `${consumer} is still failing: ${share} replayed letters failed again${how}. Fix that and replay again, or raise "tolerance".`
}
