import { excerpt } from '../../message/text.ts'
import { SECOND } from '../../settings.ts'
import { positionOf } from '../../store/letter-index.ts'
import type { Finding, Obstacle } from '../api/runs.ts'
import { roomIn, WIDEST_WINDOW } from './health.ts'
import type { Stretch } from './line.ts'
import { healthOf } from './outcomes.ts'
import type { Order } from './stored-order.ts'
import { MOST_EXAMPLES, type Progress } from './stored-run.ts'

/** Moves letters from the front of the stretch into `progress`, as far as the windows and the rate allow. */
export function stage(progress: Progress, stretch: Stretch, { action, rate, to }: Order, now: number): void {
  const rooms = new Map<string, number>()
  const roomFor = (consumer: string) => {
    if (action !== 'replay') return WIDEST_WINDOW
    const unheardOf = () => progress.flights.filter((flight) => flight.consumer === consumer && !flight.failing).length
    return rooms.get(consumer) ?? roomIn(healthOf(progress, consumer), unheardOf())
  }
  const pace = now < progress.notBefore ? 0 : Math.max(Math.floor(rate ?? WIDEST_WINDOW), 1)
  const most = Math.min(pace, WIDEST_WINDOW - progress.flights.length)
  const { staged } = progress
  let passed = 0
  for (const { row, left, edit } of stretch.letters) {
    const { consumer, id, generation } = row
    if (left) {
      leave(progress, left)
    } else {
      const room = roomFor(to ?? consumer)
      if (room <= 0 || staged.length >= most) break
      rooms.set(to ?? consumer, room - 1)
      staged.push({ consumer, id, generation, edit })
    }
    progress.cursor = positionOf(row)
    progress.first ??= progress.cursor
    passed++
  }
  stretch.letters.splice(0, passed)
  if (stretch.letters.length === 0) {
    progress.cursor = stretch.end ?? progress.cursor
    progress.exhausted = stretch.end === undefined
  }
  if (rate && staged.length > 0) progress.notBefore = now + (staged.length / rate) * SECOND
}

export function leave({ leftBecause, leftLetters }: Progress, finding: Finding<Obstacle>): void {
  leftBecause[finding.outcome] = (leftBecause[finding.outcome] ?? 0) + 1
  if (leftLetters.length >= MOST_EXAMPLES) return
  // Cut short, because they live in the run's row.
  const reason = finding.reason && excerpt(finding.reason, 300)
  const issues = finding.issues
    ?.slice(0, 3)
    .map(({ path, message }) => ({ path: excerpt(path, 100), message: excerpt(message, 200) }))
  leftLetters.push({ ...finding, reason, issues })
}
