import { type Duration, formatDuration, millisecondsOf } from '../duration.ts'
import { DAY } from '../settings.ts'
import { refuseUnknownKeys } from '../spelling.ts'

/** A fixed wait, one that doubles with jitter, or a list of tiers whose last one repeats. */
export type Wait = Duration | { from: Duration; to: Duration } | readonly Duration[]

/** The wait in milliseconds after the nth failure, given a random number in [0, 1). */
export type Backoff = (failures: number, random: number) => number

/** Well inside the 30 days for which the ledger remembers a key. */
export const MAX_WAIT_MS = 14 * DAY

const JITTER = 0.5

export function backoffOf(wait: Wait, name: string): Backoff {
  if (Array.isArray(wait))
    return tiers(
      wait.map((tier, index) => checked(tier, `${name}[${index}]`)),
      name,
    )
  if (typeof wait === 'object' && wait !== null) return doubling(wait, name)
  return tiers([checked(wait, name)], name)
}

function tiers(waits: number[], name: string): Backoff {
  const last = waits.at(-1)
  if (last === undefined) throw new Error(`${name} is an empty list. Give at least one wait, such as ['10s', '1m'].`)
  return (failures) => waits[failures - 1] ?? last
}

function doubling(range: object, name: string): Backoff {
  refuseUnknownKeys(range, ['from', 'to'], name)
  const from = checked(Reflect.get(range, 'from'), `${name}.from`)
  const to = checked(Reflect.get(range, 'to'), `${name}.to`)
  if (from === 0 || from > to) {
    throw new Error(`${name} doubles from ${formatDuration(from)} to ${formatDuration(to)}. Make 0 < from <= to.`)
  }
  // Doubling stops short of `to`, so that the longest waits still have room for jitter.
  const ceiling = Math.max(from, to / (1 + JITTER))
  return (failures, random) => {
    const base = Math.min(from * 2 ** (failures - 1), ceiling)
    return Math.min(to, Math.round(base * (1 + JITTER * random)))
  }
}

function checked(duration: unknown, name: string): number {
  const milliseconds = millisecondsOf(duration, name)
  if (milliseconds > MAX_WAIT_MS) {
    throw new Error(`${name} is "${duration}", but a wait can be ${formatDuration(MAX_WAIT_MS)} at most. Shorten it.`)
  }
  return milliseconds
}
