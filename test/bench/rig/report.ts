import { mapValues } from '../../../lib/message/message.ts'

/** One line of a table. Less is always better. */
export interface Row {
  /** Its key in the JSON. */
  name: string
  label: string
  /** By side. */
  samples: Record<string, number[]>
  /** The least that the peer's median, and the tuned side's, may be over ours; or the most that ours may be. */
  target?: { ratio: number; toTuned?: number } | { most: number }
}

export interface Measure {
  /** The heading of each side's column. Measures that have the same share a table. */
  columns: Record<string, string>
  run(): Promise<Row[]>
}

export const BESIDE_POWERTOOLS = { reprieve: 'Reprieve', peer: 'Powertools', tuned: 'Tuned', bare: 'Bare' }
export const BESIDE_ROUTING = { reprieve: 'Reprieve', peer: 'Powertools with routing', tuned: 'Tuned' }
export const ALONE = { reprieve: 'Reprieve' }
export const AT_TWO_SIZES = { usual: 'Usual', large: 'Ten times as many' }
export const NO_WORSE = { ratio: 1 }

/** Samples, taken one after another. */
export async function repeated<Sample>(count: number, take: () => Promise<Sample>): Promise<Sample[]> {
  const samples = []
  while (samples.length < count) samples.push(await take())
  return samples
}

export function rowsAtTwoSizes(usual: Row['samples'], large: Row['samples'], labels: Record<string, string>): Row[] {
  const rowOf = ([name, label]) => ({ name, label, samples: { usual: usual[name], large: large[name] } })
  return Object.entries(labels).map(rowOf)
}

function quantile(samples: number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b)
  const place = (sorted.length - 1) * share
  const below = sorted[Math.floor(place)]
  return below + (sorted[Math.ceil(place)] - below) * (place % 1)
}

export const median = (samples: number[]) => quantile(samples, 0.5)

function summaryOf(samples: number[]) {
  return {
    median: median(samples),
    quartiles: [quantile(samples, 0.25), quantile(samples, 0.75)],
    runs: samples.length,
  }
}

function ratioOf({ samples }: Row, side = 'peer'): number | undefined {
  const ratio = samples[side] && median(samples[side]) / median(samples.reprieve)
  return Number.isFinite(ratio) ? ratio : undefined
}

function verdictsOf(row: Row): { aim: string; isMet: boolean }[] {
  const { ratio, toTuned, most } = row.target ?? {}
  return [
    ratio && { aim: `${ratio}x`, isMet: ratioOf(row) >= ratio },
    toTuned && { aim: `${toTuned}x to tuned`, isMet: ratioOf(row, 'tuned') >= toTuned },
    most !== undefined && { aim: `at most ${most}`, isMet: median(row.samples.reprieve) <= most },
  ].filter(Boolean)
}

export function jsonOf(rows: Row[]) {
  const byName = (value: (row: Row) => unknown) => Object.fromEntries(rows.map((row) => [row.name, value(row)]))
  return {
    ratios: byName((row) => ratioOf(row)),
    ratiosToTuned: byName((row) => ratioOf(row, 'tuned')),
    misses: rows.filter((row) => verdictsOf(row).some(({ isMet }) => !isMet)).map(({ name }) => name),
    figures: byName(({ label, samples }) => ({ label, ...mapValues(samples, summaryOf) })),
  }
}

const figure = (value: number) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 })

/** Rounded down, so that a miss never reads as its target. */
const timesText = (ratio?: number) => (ratio === undefined ? '' : `${(Math.floor(ratio * 100) / 100).toFixed(2)}x`)

function cellOf(samples?: number[]): string {
  if (!samples) return ''
  const { median, quartiles } = summaryOf(samples)
  const [low, high] = quartiles.map(figure)
  return low === high ? figure(median) : `${figure(median)} (${low}–${high})`
}

function verdictOf(row: Row): string {
  return verdictsOf(row)
    .map(({ aim, isMet }) => `${aim}: ${isMet ? 'met' : '**missed**'}`)
    .join('; ')
}

/** As Markdown, without the columns that would be empty. */
export function tableOf(sides: Measure['columns'], rows: Row[]): string {
  const columns = [
    ['Measure', ...rows.map(({ label }) => label)],
    ...Object.entries(sides).map(([side, heading]) => [heading, ...rows.map(({ samples }) => cellOf(samples[side]))]),
    ['Ratio', ...rows.map((row) => timesText(ratioOf(row)))],
    ['To tuned', ...rows.map((row) => timesText(ratioOf(row, 'tuned')))],
    ['Target', ...rows.map(verdictOf)],
  ].filter(([, ...cells]) => cells.some(Boolean))
  const [head, ...body] = columns[0].map((_, index) => `| ${columns.map((column) => column[index]).join(' | ')} |`)
  return [head, `|${'---|'.repeat(columns.length)}`, ...body].join('\n')
}
