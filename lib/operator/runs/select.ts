/** Goes through a run's selection a page at a time, and stages a wave from each page whenever there is room. */

import pMap from 'p-map'
import { digestOf, sizeOf } from '../../message/message.ts'
import { SECOND } from '../../settings.ts'
import { archiveMessage } from '../../store/archive.ts'
import type { LetterRow } from '../../store/letter.ts'
import { positionOf } from '../../store/letter-index.ts'
import type { BodiesRead } from '../api/fields.ts'
import type { Finding, Obstacle } from '../api/runs.ts'
import { AT_ONCE, consumersNamed, type Deadline, type OperatorContext } from '../context.ts'
import { cutPage } from '../paging.ts'
import { nextMatches } from '../query/search.ts'
import { wouldBeSent } from '../wording.ts'
import { actionOf } from './actions.ts'
import { type Examined, examine, findingOf, type Selected } from './examine.ts'
import { MAX_WINDOW, roomIn } from './health.ts'
import type { RunContext } from './lease.ts'
import { healthOf } from './outcomes.ts'
import type { RunSpec } from './spec.ts'
import { leave, leftIn, type Staged } from './state.ts'

export interface Page {
  /** Each is either `left`, or ready to be staged. */
  letters: ({ row: LetterRow; left?: Finding<Obstacle> } & Pick<Staged, 'edit' | 'undoes' | 'stepsId'>)[]
  /** The position to go on from. Absent on the last page. */
  end?: string
}

const FIRST_PAGE_SIZE = 50
const MAX_PAGE_SIZE = 500

/** The letters that come after a position, oldest first, and where to go on if there may be more. */
export async function nextSelected(
  context: OperatorContext,
  { selection }: RunSpec,
  from: { after?: string; expected: number },
  deadline: Deadline,
): Promise<{ candidates: Selected[]; goOnFrom?: string; read?: BodiesRead }> {
  if ('filter' in selection) return nextMatches(context, selection.filter, from, deadline)
  const rest = selection.named.filter(({ position }) => position > (from.after ?? ''))
  const { listed, goOnFrom } = await cutPage(rest, { limit: from.expected })
  return { candidates: listed, goOnFrom }
}

/** Those whose DLQs may hold letters that the run selects. What an operator was shown has been collected already. */
export function consumersToCollect(context: OperatorContext, { selection }: RunSpec) {
  return 'filter' in selection && selection.filter.statuses.includes('open') && !selection.filter.shown
    ? consumersNamed(context, selection.filter.consumer)
    : []
}

/** Examines the letters after the cursor. Pages grow as the run goes on, but one ends early if it takes long. */
export async function nextPage({ context, spec, progress }: RunContext): Promise<Page> {
  const deadline = context.budget.slice()
  const expected = Math.min(FIRST_PAGE_SIZE + progress.taken + leftIn(progress), MAX_PAGE_SIZE)
  const from = { after: progress.cursor, expected }
  const { candidates, goOnFrom, read } = await nextSelected(context, spec, from, deadline)
  if (read?.unread) progress.hasUnread = true
  const letters: Page['letters'] = []
  for await (const some of examine(context, spec, candidates)) {
    letters.push(...(await pMap(some, (letter) => prepare(context, spec, letter), AT_ONCE)))
    const last = letters.at(-1)
    if (last && letters.length < candidates.length && deadline()) return { letters, end: positionOf(last.row) }
  }
  return { letters, end: goOnFrom }
}

async function prepare(context: OperatorContext, spec: RunSpec, letter: Examined): Promise<Page['letters'][number]> {
  const { row, outcome, fix, undoes } = letter
  const stepsId = spec.force ? letter.stepsId : undefined
  if (!wouldBeSent(outcome)) return { row, left: findingOf({ ...letter, outcome }) }
  if (!fix) return { row, undoes, stepsId }
  const edit = { name: digestOf(fix.message), bytes: sizeOf(fix.message), subject: spec.inPlace && letter.subject }
  await archiveMessage(context, row.consumer, fix.message, edit.name)
  return { row, edit, undoes, stepsId }
}

/** Takes a wave off the front of the page, as large as the windows and the rate allow, and moves the cursor past it. */
export function stage({ context, spec, progress }: RunContext, page: Page) {
  const { rate, to } = spec
  const now = context.host.now()
  const rooms = new Map<string, number>()
  const roomFor = (consumer: string) => {
    if (!actionOf(spec).sends) return MAX_WINDOW
    const pending = () => progress.flights.filter((sent) => sent.consumer === consumer && !sent.failing).length
    return rooms.get(consumer) ?? roomIn(healthOf(progress, consumer), pending())
  }
  const allowedByRate = now < progress.notBefore ? 0 : Math.max(Math.floor(rate ?? MAX_WINDOW), 1)
  const maxSize = Math.min(allowedByRate, MAX_WINDOW - progress.flights.length)
  const staged: Staged[] = []
  let passed = 0
  for (const { row, left, ...found } of page.letters) {
    const { consumer, id, generation } = row
    if (left) {
      leave(progress, row, left)
    } else {
      const room = roomFor(to ?? consumer)
      if (room <= 0 || staged.length >= maxSize) break
      rooms.set(to ?? consumer, room - 1)
      staged.push({ consumer, id, generation, ...found })
    }
    progress.cursor = positionOf(row)
    progress.first ??= progress.cursor
    passed++
  }
  const rows = page.letters.splice(0, passed).map(({ row }) => row)
  if (page.letters.length === 0) progress.cursor = page.end ?? progress.cursor
  if (rate && staged.length > 0) progress.notBefore = now + (staged.length / rate) * SECOND
  return { staged, rows, isLast: page.letters.length === 0 && page.end === undefined }
}
