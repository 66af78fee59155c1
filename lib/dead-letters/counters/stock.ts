import { publishMetrics } from '../../aws/metrics.ts'
import { LETTER_METRICS, SECOND } from '../../settings.ts'
import { type Desk, ownersNamed } from '../desk.ts'
import type { Counts } from '../protocol.ts'
import { type Filter, nextMatches } from '../query/filter.ts'
import { readLetters } from '../query/rows.ts'
import { consumerTallies, NO_LETTERS, unsettledIn } from './tallies.ts'

export interface Backlog {
  consumer: string
  letters: Counts
  /** The first death of the oldest unsettled letter. */
  oldest?: number
}

/** Each consumer's letters in numbers. They are published too, so that an alarm ends as soon as someone has looked. */
export async function takeStock(desk: Desk): Promise<Backlog[]> {
  const tallies = await consumerTallies.readMany(desk, ownersNamed(desk))
  return Promise.all(
    ownersNamed(desk).map(async (consumer) => {
      const letters = tallies.get(consumer)?.value.letters ?? NO_LETTERS
      const oldest = unsettledIn(letters) > 0 ? await oldestOf(desk, consumer) : undefined
      publish(desk, { consumer, letters, oldest })
      return { consumer, letters, oldest }
    }),
  )
}

async function oldestOf(desk: Desk, consumer: string): Promise<number | undefined> {
  const filter: Filter = { consumer, statuses: ['open', 'replaying'] }
  const { candidates } = await nextMatches(desk, filter, { expected: 1 }, () => false)
  const [row] = await readLetters(desk, candidates)
  return row?.letter.firstDiedAt
}

function publish({ host, settings }: Desk, { consumer, letters, oldest }: Backlog): void {
  const age = oldest === undefined ? 0 : Math.max(Math.round((host.now() - oldest) / SECOND), 0)
  publishMetrics(
    host,
    { Deployment: settings.deployment, Consumer: consumer },
    { [LETTER_METRICS.unsettled]: unsettledIn(letters), [LETTER_METRICS.oldestAge]: age },
    { [LETTER_METRICS.oldestAge]: 'Seconds' },
  )
}
