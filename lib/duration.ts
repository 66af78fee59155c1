import { DAY, HOUR, MINUTE, SECOND } from './settings.ts'

/** A length of time with its unit: `'500ms'`, `'30s'`, `'5m'`, `'2h'`, `'1d'`. */
export type Duration = `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 }

/** `name` is what the user calls this value, for the error. */
export function millisecondsOf(duration: unknown, name: string): number {
  const [, amount, unit = ''] = (typeof duration === 'string' && /^(\d+(?:\.\d+)?)([a-z]+)$/.exec(duration)) || []
  const milliseconds = Number(amount) * Number(UNITS[unit])
  if (Number.isNaN(milliseconds)) {
    throw new Error(
      `${name} is ${JSON.stringify(duration)}, which is not a duration. Write a number and a unit, ` +
        `such as '500ms', '30s', '5m', '2h' or '1d'.`,
    )
  }
  return Math.round(milliseconds)
}

/** The largest unit that fits, to one decimal: `'1.5m'`. */
export function formatDuration(milliseconds: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => milliseconds >= size) ?? ['ms', 1]
  return `${Number((milliseconds / size).toFixed(1))}${unit}`
}
