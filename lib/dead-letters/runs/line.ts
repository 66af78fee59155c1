import pMap from 'p-map'
import { digestOf, sizeOf } from '../../message/message.ts'
import { archiveMessage } from '../../store/archive.ts'
import type { LetterRow } from '../../store/letter.ts'
import { positionOf } from '../../store/letter-index.ts'
import type { Finding, Obstacle } from '../api/runs.ts'
import { AT_ONCE, type OperatorContext } from '../context.ts'
import { type Examined, examine, findingOf } from './examine.ts'
import { nextSelected } from './selection.ts'
import type { Order } from './stored-order.ts'
import type { Staged } from './stored-run.ts'

/** A letter whose turn is coming: either it is left, or it can be staged. */
export interface InLine {
  row: LetterRow
  left?: Finding<Obstacle>
  edit?: Staged['edit']
}

/** A stretch of the selection. `end` is a position, absent on the last stretch. */
export interface Stretch {
  letters: InLine[]
  end?: string
}

const FIRST_STRETCH = 50
const LONGEST_STRETCH = 500

/** Examines the letters that come after a position, more of them as the run gets going, but never for long. */
export async function nextStretch(
  context: OperatorContext,
  order: Order,
  after: string | undefined,
  passed: number,
): Promise<Stretch> {
  const deadline = context.budget.slice()
  const expected = Math.min(FIRST_STRETCH + passed, LONGEST_STRETCH)
  const { candidates, goOnFrom } = await nextSelected(context, order, { after, expected }, deadline)
  const letters: InLine[] = []
  for await (const some of examine(context, order, candidates)) {
    letters.push(...(await pMap(some, (letter) => lineUp(context, letter), AT_ONCE)))
    const last = letters.at(-1)
    if (last && letters.length < candidates.length && deadline()) return { letters, end: positionOf(last.row) }
  }
  return { letters, end: goOnFrom }
}

async function lineUp(context: OperatorContext, letter: Examined): Promise<InLine> {
  const { row, outcome, fix } = letter
  // A duplicate or stale letter is sent too: it is the consumer that resolves it.
  if (outcome !== 'would-run' && outcome !== 'done' && outcome !== 'stale') {
    return { row, left: findingOf({ ...letter, outcome }) }
  }
  if (!fix) return { row }
  const edit = { name: digestOf(fix.message), bytes: sizeOf(fix.message) }
  await archiveMessage(context, row.consumer, fix.message, edit.name)
  return { row, edit }
}
