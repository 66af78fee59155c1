import type { LetterRow } from '../../store/letter.ts'
import { attemptsOf } from '../../store/message-row.ts'
import type { OperatorContext } from '../context.ts'
import { errorLineOf } from '../query/describe.ts'
import { lettersByName, nameOf } from '../query/rows.ts'
import { outcomeOf } from '../query/run-outcome.ts'
import { type Health, healthAfter, type News, UNTRIED } from './health.ts'
import { type Flight, MOST_EXAMPLES, type Progress } from './stored-run.ts'

type Outcome = keyof Progress['outcomes'] | 'retrying'

const NEWS: Record<Outcome, News> = {
  resolved: 'succeeded',
  skipped: 'skipped',
  lost: 'skipped',
  deadAgain: 'failed',
  retrying: 'failed',
}

export function healthOf({ health }: Progress, consumer: string): Health {
  return (Object.hasOwn(health, consumer) && health[consumer]) || UNTRIED
}

/** Brings `progress` up to date with what became of the letters sent. True if there was news. */
export async function hearOutcomes(context: OperatorContext, progress: Progress): Promise<boolean> {
  const rows = await lettersByName(context, progress.flights)
  const flights: Flight[] = []
  let heard = false
  for (const flight of progress.flights) {
    const row = rows.get(nameOf(flight))
    const outcome = row && newsOf(row, flight.generation, context.host.now())
    if (!row || !outcome || (outcome === 'retrying' && flight.failing)) {
      flights.push(flight)
      continue
    }
    heard = true
    if (outcome === 'retrying') flights.push({ ...flight, failing: true })
    else progress.outcomes[outcome] = (progress.outcomes[outcome] ?? 0) + 1
    if (outcome === 'resolved' || !(flight.failing || waitsForNewer(row, flight))) judge(progress, row, NEWS[outcome])
    if (outcome === 'resolved') progress.failures = progress.failures.filter(({ id }) => id !== row.id)
  }
  progress.flights = flights
  return heard
}

function newsOf(row: LetterRow, generation: number, now: number): Outcome | undefined {
  const outcome = outcomeOf(row, generation, now)
  if (outcome !== 'waiting') return outcome
  return attemptsOf(row) > 0 || waitsForNewer(row, { generation }) ? 'retrying' : undefined
}

/** It is held back by a newer version of its subject, which says nothing about the consumer's health. */
function waitsForNewer({ cause }: LetterRow, { generation }: Pick<Flight, 'generation'>): boolean {
  return cause.generation === generation && cause.error.name === 'NewerVersionPending'
}

function judge(progress: Progress, { id, consumer, cause }: LetterRow, news: News): void {
  progress.health[consumer] = healthAfter(healthOf(progress, consumer), news)
  if (news === 'failed' && progress.failures.length < MOST_EXAMPLES) {
    progress.failures.push({ id, consumer, class: cause.class, error: errorLineOf(cause.error) })
  }
}
