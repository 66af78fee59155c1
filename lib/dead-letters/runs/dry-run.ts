import { positionOf } from '../../store/letter-index.ts'
import type { RehearsalAnswer, RehearsalOutcome } from '../api/runs.ts'
import { jsonBytes, MAX_PAYLOAD_BYTES } from '../chunks.ts'
import { collect } from '../collect/collect.ts'
import type { OperatorContext } from '../context.ts'
import { cursorAt, positionIn } from '../partitions.ts'
import { LIMITS } from '../refusal.ts'
import { counted, listed, OUTCOME_WORDS, timeOf } from '../wording.ts'
import { examine, findingOf } from './examine.ts'
import { consumersToCollect, nextSelected } from './page.ts'
import { type RunRequest, specOf } from './request.ts'
import type { RunSpec } from './spec.ts'

const MAX_PREVIEWS = 5

/** Says what a replay would do, and changes nothing. */
export async function dryRun(context: OperatorContext, request: RunRequest): Promise<RehearsalAnswer> {
  const { spec, intake: already } = await specOf(context, request)
  const consumers = consumersToCollect(context, spec)
  const intake =
    already ?? (await collect(context, { deadline: context.budget.until('collect'), thorough: true, consumers })).intake
  const page = await dryRunPage(context, spec, request)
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
  const asOf = ('filter' in spec.selection && spec.selection.filter.asOf) || context.began
  const summary = summaryOf(counts, page.letters.length, page.next !== undefined || intake.left > 0)
  return { dryRun: true, summary, counts, ...page, asOf: timeOf(asOf), intake }
}

async function dryRunPage(context: OperatorContext, spec: RunSpec, { limit = LIMITS.page, next }: RunRequest) {
  const deadline = context.budget.until('page')
  const from = { after: positionIn(next), expected: limit }
  const { candidates, goOnFrom } = await nextSelected(context, spec, from, deadline)
  const page: Pick<RehearsalAnswer, 'letters' | 'previews'> = { letters: [], previews: [] }
  let room = MAX_PAYLOAD_BYTES
  let passed: string | undefined
  for await (const some of examine(context, spec, candidates, true)) {
    for (const letter of some) {
      const { row, fix } = letter
      const finding = findingOf(letter)
      room -= jsonBytes(finding)
      if (room < 0) return { ...page, next: cursorAt(passed) }
      page.letters.push(finding)
      passed = positionOf(row)
      const preview = fix &&
        page.previews.length < MAX_PREVIEWS && { id: row.id, before: fix.before, after: fix.message.body }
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
