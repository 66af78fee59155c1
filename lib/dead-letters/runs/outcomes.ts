import type { LetterRow } from '../../store/letter.ts'
import { attemptsOf } from '../../store/message-row.ts'
import type { Desk } from '../desk.ts'
import { errorLineOf } from '../query/describe.ts'
import { lettersByName, nameOf } from '../query/rows.ts'
import { type Health, healthAfter, type News, UNTRIED } from './health.ts'
import { type Flight, MOST_EXAMPLES, type Progress } from './stored-run.ts'

type Outcome = keyof Progress['outcomes'] | 'retrying'

const NEWS: Record<Outcome, News> = {
  resolved: 'succeeded',
  skipped: 'skipped',
  deadAgain: 'failed',
  retrying: 'failed',
}

export function healthOf({ health }: Progress, consumer: string): Health {
  return (Object.hasOwn(health, consumer) && health[consumer]) || UNTRIED
}

/** Brings `progress` up to date with what became of the letters sent. True if there was news. */
export async function hearOutcomes(desk: Desk, progress: Progress): Promise<boolean> {
  const rows = await lettersByName(desk, progress.flights)
  const flights: Flight[] = []
  let heard = false
  for (const flight of progress.flights) {
    const row = rows.get(nameOf(flight))
    const outcome = row && outcomeOf(row, flight.generation)
    if (!outcome || (outcome === 'retrying' && flight.failing)) {
      flights.push(flight)
      continue
    }
    heard = true
    if (outcome === 'retrying') flights.push({ ...flight, failing: true })
    else progress.outcomes[outcome]++
    if (!flight.failing || outcome === 'resolved') judge(progress, row, NEWS[outcome])
    if (outcome === 'resolved') progress.failures = progress.failures.filter(({ id }) => id !== row.id)
  }
  progress.flights = flights
  return heard
}

function judge(progress: Progress, { id, consumer, cause }: LetterRow, news: News): void {
  progress.health[consumer] = healthAfter(healthOf(progress, consumer), news)
  if (news === 'failed' && progress.failures.length < MOST_EXAMPLES) {
    progress.failures.push({ id, consumer, class: cause.class, error: errorLineOf(cause.error) })
  }
}

/** From the history, because the letter may have been replayed again since. */
function outcomeOf(row: LetterRow, generation: number): Outcome | undefined {
  const events = row.letter.history.filter((event) => event.generation === generation)
  const had = (name: string) => events.find(({ event }) => event === name)
  if (had('resolved')) return had('resolved')?.outcome === 'done' ? 'resolved' : 'skipped'
  if (had('died') || had('reopened')) return 'deadAgain'
  if (had('discarded')) return 'skipped'
  if (row.generation > generation) return 'deadAgain'
  return attemptsOf(row) > 0 ? 'retrying' : undefined
}
