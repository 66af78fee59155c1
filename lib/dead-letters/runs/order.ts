import type { LetterRow, LetterStatus } from '../../store/letter.ts'
import { positionOf } from '../../store/letter-index.ts'
import type { Intake } from '../api/fields.ts'
import type { ReplayRequest, Run } from '../api/runs.ts'
import { lettersById, requireGroup } from '../collect/refresh.ts'
import { consumerNamed, type OperatorContext } from '../context.ts'
import { readPatch } from '../fix/read-patch.ts'
import { type Filter, timeIn } from '../query/filter.ts'
import { Refusal } from '../refusal.ts'
import { timeOf } from '../wording.ts'
import { filterWithRun } from './run-filter.ts'
import { type Order, readOrder } from './stored-order.ts'
import { requireRun } from './stored-run.ts'

export type OrderRequest = ReplayRequest & { action: Run['action'] }

/** The statuses that each action applies to. The first is the one that `where` and `all` mean. */
export const APPLIES_TO: Record<Run['action'], [LetterStatus, ...LetterStatus[]]> = {
  replay: ['open'],
  discard: ['open', 'replaying'],
  restore: ['discarded'],
}

export async function orderOf(
  context: OperatorContext,
  request: OrderRequest,
): Promise<{ order: Order; intake?: Intake }> {
  refuseContradictions(request)
  const { action, ids, by, reason, body, relativeTo, force, rewind, rate, tolerance, to, restOf, ifReplays } = request
  if (to) consumerNamed(context, to)
  const patch = request.patch === undefined ? undefined : readPatch(request.patch)
  const details = { action, by, reason, body, patch, relativeTo, force, rewind, rate, tolerance, to }
  if (restOf) return { order: await restOfRun(context, restOf, request) }
  if (!ids) return { order: { ...details, selection: { filter: await filterFor(context, request) } } }
  const asOf = timeIn(request.asOf, 'asOf', context.began)
  const { letters, intake } = await lettersById(context, ids, (row) => {
    if (row.generation !== (ifReplays ?? row.generation)) throw changedSince(row)
    const unseen = row.letter.history.find(({ event, at }) => event === 'replayed' && at > (asOf ?? at))
    const generation = unseen ? unseen.generation - 1 : row.generation
    return { consumer: row.consumer, id: row.id, position: positionOf(row), generation }
  })
  const named = letters.sort((a, b) => (a.position < b.position ? -1 : 1))
  return { order: { ...details, selection: { named } }, intake }
}

function changedSince({ id, letter }: LetterRow): Refusal {
  const replay = letter.history.findLast(({ event }) => event === 'replayed')
  const what = replay ? `It was replayed${replay.by ? ` by ${replay.by}` : ''} at ${timeOf(replay.at)}. ` : ''
  return new Refusal(`Letter "${id}" has changed since you saw it. ${what}Look at it again.`, 'LetterChanged')
}

async function restOfRun(context: OperatorContext, runId: string, request: OrderRequest): Promise<Order> {
  const filter = await filterFor(context, { ...request, where: { run: runId, outcome: 'notTaken' } })
  const before = await readOrder(context, (await requireRun(context, runId)).value.orderKey)
  if (before?.action !== 'replay')
    throw new Refusal(`Run "${runId}" is not a replay, so "restOf" cannot go on with it.`)
  const { by, reason, force = before.force, rate = before.rate, tolerance = before.tolerance, to = before.to } = request
  const continues = [...(before.continues ?? []), runId]
  return { ...before, by, reason, force, rate, tolerance, to, continues, selection: { filter } }
}

async function filterFor(context: OperatorContext, { action, where, asOf }: OrderRequest): Promise<Filter> {
  const allowed = APPLIES_TO[action]
  const filter = await filterWithRun(context, where, { status: allowed[0], asOf })
  if (filter.group) await requireGroup(context, filter.group)
  const statuses = filter.statuses.filter((status) => allowed.includes(status))
  if (statuses.length === 0) {
    throw new Refusal(`"${action}" applies to letters that are ${allowed.join(' or ')}, not ${where?.status}.`)
  }
  return { ...filter, statuses }
}

function refuseContradictions(request: OrderRequest) {
  const { action, ids, where, all, restOf, body, patch, relativeTo, ifReplays, dryRun, limit, next } = request
  const faults: [unknown, string][] = [
    [
      [ids, where, all, restOf].filter(Boolean).length !== 1,
      `"${action}" needs exactly one of "ids": ["…"], "where": {…} or "all": true.`,
    ],
    [
      where && Object.values(where).every((value) => value === undefined),
      '"where" is empty. Give it a filter, or say "all": true if you mean every letter.',
    ],
    [body !== undefined && patch !== undefined, 'Send a new "body" or a "patch", not both.'],
    [body !== undefined && ids?.length !== 1, 'A new "body" is for exactly one id. To fix many, send a "patch".'],
    [request.rewind && ids?.length !== 1, '"rewind" is for exactly one id: the version that its subject goes back to.'],
    [ifReplays !== undefined && ids?.length !== 1, '"ifReplays" is for exactly one id. For many, send "asOf".'],
    [restOf && patch !== undefined, '"restOf" keeps the fix of its run. For another, select by "where": {"run": …}.'],
    [relativeTo && patch === undefined, '"relativeTo" says where the paths of a "patch" start, and there is none.'],
    [
      !dryRun && (limit ?? next) !== undefined,
      '"limit" and "next" only page a dry run. To replay a few letters, name their "ids".',
    ],
  ]
  const [, message] = faults.find(([found]) => found) ?? []
  if (message) throw new Refusal(message)
}

export function appliesTo({ action, rewind }: Order, { letter }: LetterRow): boolean {
  // A letter that a wrong version made stale is kept as discarded.
  return (
    !letter.movedTo &&
    (APPLIES_TO[action].includes(letter.status) || (rewind === true && letter.status === 'discarded'))
  )
}

export function hasFix({ body, patch }: Order): boolean {
  return body !== undefined || patch !== undefined
}
