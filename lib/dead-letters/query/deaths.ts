import { FAILURE_CLASSES } from '../../policy/classes.ts'
import { DAY, HOUR, MINUTE, SECOND } from '../../settings.ts'
import { dayName, dayTallies, SLOT_MS } from '../counters/tallies.ts'
import { type Desk, ownersNamed } from '../desk.ts'
import type { DeathsAnswer, DeathsRequest } from '../protocol.ts'
import { timeOf } from '../wording.ts'

const STEPS = [SLOT_MS, 15 * MINUTE, HOUR, 3 * HOUR, 12 * HOUR]
const MOST_BUCKETS = 100

export async function deathsOverTime(desk: Desk, { hours = 24, consumer }: DeathsRequest) {
  const now = desk.host.now()
  const step = STEPS.find((each) => (hours * HOUR) / each <= MOST_BUCKETS) ?? DAY
  const start = Math.floor((now - hours * HOUR) / step) * step
  const buckets: DeathsAnswer['buckets'] = timesFrom(start, now, step).map((at) => ({ at: timeOf(at), deaths: {} }))
  const days = timesFrom(start - (start % DAY), now, DAY).flatMap((midnight) =>
    ownersNamed(desk, consumer).map((name) => ({ midnight, name: dayName(name, midnight) })),
  )
  const tallies = await dayTallies.readMany(
    desk,
    days.map(({ name }) => name),
  )
  for (const { midnight, name } of days) {
    for (const [slot, counts] of Object.entries(tallies.get(name)?.value.slots ?? {})) {
      const { deaths = {} } = buckets[Math.floor((midnight + Number(slot) * SLOT_MS - start) / step)] ?? {}
      for (const each of FAILURE_CLASSES) {
        if (counts[each]) deaths[each] = (deaths[each] ?? 0) + counts[each]
      }
    }
  }
  return { stepSeconds: step / SECOND, buckets }
}

function timesFrom(first: number, last: number, step: number): number[] {
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, index) => first + index * step)
}
