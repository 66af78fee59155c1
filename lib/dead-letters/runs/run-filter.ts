import type { Where } from '../api/fields.ts'
import type { RunOutcome } from '../api/runs.ts'
import type { OperatorContext } from '../context.ts'
import { type Filter, filterOf } from '../query/filter.ts'
import { Refusal } from '../refusal.ts'
import { readSpec } from './spec.ts'
import { requireRun } from './stored-run.ts'

/** `filterOf`, for a `where` that may name a run. */
export async function filterWithRun(
  context: OperatorContext,
  where: Where = {},
  options?: Parameters<typeof filterOf>[2],
) {
  const { run, outcome, ...rest } = where
  if (run === undefined) {
    if (outcome) throw new Refusal('"where.outcome" is what became of a letter in a run. Name that in "where.run".')
    return filterOf(context, rest, options)
  }
  const filter = filterOf(context, options?.status ? rest : { status: 'any', ...rest }, options)
  return narrowed(context, filter, run, outcome)
}

/** A letter keeps its place in the index for life, so only the span of time that the run covered is searched. */
async function narrowed(
  context: OperatorContext,
  filter: Filter & { asOf: number },
  runId: string,
  outcome?: RunOutcome,
) {
  const { orderKey, startedAt, progress } = (await requireRun(context, runId)).value
  const selection = (await readSpec(context, orderKey))?.selection
  if (!selection) throw new Refusal(`Run "${runId}" has expired from the archive, so its letters cannot be listed.`)
  const named = 'named' in selection ? selection.named : undefined
  const selected = 'filter' in selection ? selection.filter : undefined
  const timeAt = (position?: string) => (position === undefined ? undefined : Number.parseInt(position, 10))
  const first = timeAt(named?.[0]?.position ?? progress.first) ?? selected?.since ?? 0
  const last = timeAt(named?.at(-1)?.position) ?? selected?.until ?? startedAt
  const ids = named && Object.fromEntries(named.map(({ id }) => [id, true] as const))
  return {
    ...filter,
    since: Math.max(filter.since ?? 0, first),
    until: Math.min(filter.until ?? Number.POSITIVE_INFINITY, last + 1),
    inRun: { runId, outcome, ids, selected, now: context.began },
  }
}
