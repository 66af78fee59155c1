import stringWidth from 'string-width'
import { type Line, type Span, type Tone, toned } from './terminal.ts'
import { clip, escapeControls } from './text.ts'

export interface Column<Row> {
  title: string
  cell(row: Row): string | number | undefined
  tone?(row: Row): Tone | undefined
  /** It is cut when the table is too wide. An id never is, since it is there to be copied. */
  shrinks?: boolean
}

const GAP = '  '
const MIN_WIDTH = 12
const MAX_WIDTH = 200
/** An error's name alone may take this much. */
const READABLE_WIDTH = 48

type Measured<Row> = Column<Row> & { texts: string[]; width: number; right: boolean }

/**
 * Numbers stand to the right, and a column with nothing in it is left out. If the last column would be cut too short
 * to read, it goes on a line of its own under each row.
 */
export function table<Row>(rows: Row[], columns: Column<Row>[], width: number): Line[] {
  if (rows.length === 0) return []
  const measured = columns.map((column) => measure(column, rows)).filter(({ texts }) => texts.slice(1).some(Boolean))
  const others = measured.slice(0, -1)
  const last = measured.at(-1)
  if (!last?.shrinks || widthOf(others) + GAP.length + Math.min(last.width, READABLE_WIDTH) <= width) {
    return draw(rows, fitted(measured, width))
  }
  return draw(rows, fitted(others, width)).flatMap((line, index) => {
    const text = index > 0 && last.texts[index]
    return text ? [line, GAP + clip(text, width - GAP.length)] : [line]
  })
}

function measure<Row>(column: Column<Row>, rows: Row[]): Measured<Row> {
  const values = rows.map(column.cell)
  const cells = values.map((value) =>
    typeof value === 'number' ? value.toLocaleString('en-US') : escapeControls(value ?? ''),
  )
  const texts = [column.title.toUpperCase(), ...cells.map((cell) => (column.shrinks ? clip(cell, MAX_WIDTH) : cell))]
  const width = texts.reduce((most, text) => Math.max(most, stringWidth(text)), 0)
  return { ...column, texts, width, right: values.some((value) => typeof value === 'number') }
}

function widthOf(columns: { width: number }[]): number {
  return columns.reduce((sum, { width }) => sum + width + GAP.length, -GAP.length)
}

/** Narrows the widest column that may shrink, until the table fits. */
function fitted<Row>(measured: Measured<Row>[], width: number): Measured<Row>[] {
  const columns = measured.map((column) => ({ ...column }))
  while (widthOf(columns) > width) {
    const [widest] = columns.filter(({ shrinks }) => shrinks).sort((a, b) => b.width - a.width)
    if (!widest || widest.width <= MIN_WIDTH) break
    widest.width--
  }
  return columns
}

function draw<Row>(rows: Row[], columns: Measured<Row>[]): Line[] {
  return [undefined, ...rows].map((row, index) => {
    const last = columns.findLastIndex(({ texts }) => texts[index])
    return columns.slice(0, last + 1).map((column, place): Span => {
      const text = clip(column.texts[index] ?? '', column.width)
      const padding = ' '.repeat(column.width - stringWidth(text))
      const cell = column.right ? padding + text : place === last ? text : text + padding
      return toned(row === undefined ? 'dim' : column.tone?.(row), place === 0 ? cell : GAP + cell)
    })
  })
}

/** Names and values, one pair a line. A pair with no value is left out. */
export function facts(pairs: [name: string, value: string | number | undefined][]): Line[] {
  const known = pairs.filter(([, value]) => value !== undefined && value !== '')
  const width = Math.max(...known.map(([name]) => name.length))
  return known.map(([name, value]) => [toned('dim', `  ${name.padEnd(width)}${GAP}`), String(value)])
}
