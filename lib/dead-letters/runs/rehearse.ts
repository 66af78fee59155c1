import { positionOf } from '../../store/letter-index.ts'
import type { RehearsalAnswer, RehearsalOutcome } from '../api/runs.ts'
import { jsonBytes, MAX_PAYLOAD_BYTES } from '../chunks.ts'
import { collect } from '../collect/collect.ts'
import type { OperatorContext } from '../context.ts'
import { cursorAt, positionIn } from '../partitions.ts'
import { LIMITS } from '../refusal.ts'
import { counted, listed, OUTCOME_WORDS, timeOf } from '../wording.ts'
import { examine, findingOf } from './examine.ts'
import { type OrderRequest, orderOf } from './order.ts'
import { consumersToCollect, nextSelected } from './selection.ts'
import type { Order } from './stored-order.ts'

const MOST_PREVIEWS = 5

/** Says what a replay would do, and changes nothing. */
export async function rehearse(context: OperatorContext, request: OrderRequest): Promise<RehearsalAnswer> {
  const { order, intake: already } = await orderOf(context, request)
  const consumers = consumersToCollect(context, order)
  const intake =
    already ?? (await collect(context, { deadline: context.budget.until('collect'), thorough: true, consumers })).intake
  const page = await rehearsePage(context, order, request)
  const counts = {
    'would-run': 0,
    done: 0,
    stale: 0,
    invalid: 0,
    'needs-force': 0,
    'patch-failed': 0,
    'wrong-status': 0,
    unchecked: 0,
    unsendable: 0,
  }
  for (const { outcome } of page.letters) counts[outcome]++
  const asOf = ('filter' in order.selection && order.selection.filter.asOf) || context.began
  const summary = summaryOf(counts, page.letters.length, page.next !== undefined || intake.left > 0)
  return { dryRun: true, summary, counts, ...page, asOf: timeOf(asOf), intake }
}

async function rehearsePage(context: OperatorContext, order: Order, { limit = LIMITS.page, next }: OrderRequest) {
  const deadline = context.budget.until('page')
  const { candidates, goOnFrom } = await nextSelected(
    context,
    order,
    { after: positionIn(next), expected: limit },
    deadline,
  )
  const page: Pick<RehearsalAnswer, 'letters' | 'previews'> = { letters: [], previews: [] }
  let room = MAX_PAYLOAD_BYTES
  let passed: string | undefined
  for await (const some of examine(context, order, candidates, true)) {
    for (const letter of some) {
      const { row, fix } = letter
      const finding = findingOf(letter)
      room -= jsonBytes(finding)
      if (room < 0) return { ...page, next: cursorAt(passed) }
      page.letters.push(finding)
      passed = positionOf(row)
      const preview = fix &&
        page.previews.length < MOST_PREVIEWS && { id: row.id, before: fix.before, after: fix.message.body }
      if (preview && jsonBytes(preview) < room) {
        room -= jsonBytes(preview)
        page.previews.push(preview)
      }
    }
    if (deadline() && page.letters.length < candidates.length) return { ...page, next: cursorAt(passed) }
  }
  return { ...page, next: cursorAt(goOnFrom) }
}

function summaryOf(counts: Record<RehearsalOutcome, number>, total: number, more: boolean): string {
  const found =
    total > 0
      ? `Of ${counted(total, 'letter')}: ${listed<keyof typeof OUTCOME_WORDS>(counts, OUTCOME_WORDS)}.`
      : 'No letter matches.'
  return `${found} Nothing was sent.${more ? ' There are more.' : ''}`
}
