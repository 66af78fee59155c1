import type { LetterStatus } from '../../store/letter.ts'
import { positionOf } from '../../store/letter-index.ts'
import type { Desk } from '../desk.ts'
import type { Operation } from '../fix/patch.ts'
import { readPatch } from '../fix/read-patch.ts'
import type { Intake, ReplayRequest, Run, Signature } from '../protocol.ts'
import { lettersById } from '../query/by-id.ts'
import type { Candidate, Filter } from '../query/filter.ts'
import { filterOf, timeIn } from '../query/where.ts'
import { Refusal } from '../refusal.ts'

export type OrderRequest = ReplayRequest & { action: Run['action'] }

/** What a run is to do. It never changes, and is kept in the archive because a body does not fit in a row. */
export interface Order extends Signature, Pick<ReplayRequest, 'body' | 'relativeTo' | 'force' | 'rate' | 'tolerance'> {
  action: Run['action']
  /** Named letters are in order of position, each with the generation that it had when it was named. */
  selection: { filter: Filter } | { named: (Candidate & { generation: number })[] }
  patch?: Operation[]
}

/** The statuses that each action applies to. The first is the one that `where` and `all` mean. */
export const APPLIES_TO: Record<Run['action'], [LetterStatus, ...LetterStatus[]]> = {
  replay: ['open'],
  discard: ['open', 'replaying'],
  restore: ['discarded'],
}

const FORMAT = 1

export async function orderOf(desk: Desk, request: OrderRequest): Promise<{ order: Order; intake?: Intake }> {
  refuseContradictions(request)
  const { action, ids, by, reason, body, relativeTo, force, rate, tolerance } = request
  const patch = request.patch === undefined ? undefined : readPatch(request.patch)
  const details = { action, by, reason, body, patch, relativeTo, force, rate, tolerance }
  if (!ids) return { order: { ...details, selection: { filter: await filterFor(desk, request) } } }
  const { letters, intake } = await lettersById(desk, ids, (row) => {
    return { consumer: row.consumer, id: row.id, position: positionOf(row), generation: row.generation }
  })
  const named = letters.sort((a, b) => (a.position < b.position ? -1 : 1))
  return { order: { ...details, selection: { named } }, intake }
}

async function filterFor(desk: Desk, { action, where, asOf }: OrderRequest): Promise<Filter> {
  const allowed = APPLIES_TO[action]
  const filter = await filterOf(desk, where, allowed[0])
  const statuses = filter.statuses.filter((status) => allowed.includes(status))
  if (statuses.length === 0) {
    throw new Refusal(`"${action}" applies to letters that are ${allowed.join(' or ')}, not ${where?.status}.`)
  }
  return { ...filter, statuses, asOf: Math.min(timeIn(desk, asOf, 'asOf') ?? desk.began, desk.began) }
}

function refuseContradictions({ action, ids, where, all, body, patch, relativeTo, dryRun, limit, next }: OrderRequest) {
  const faults: [unknown, string][] = [
    [
      [ids, where, all].filter(Boolean).length !== 1,
      `"${action}" needs exactly one of "ids": ["…"], "where": {…} or "all": true.`,
    ],
    [
      where && Object.values(where).every((value) => value === undefined),
      '"where" is empty. Give it a filter, or say "all": true if you mean every letter.',
    ],
    [body !== undefined && patch !== undefined, 'Send a new "body" or a "patch", not both.'],
    [body !== undefined && ids?.length !== 1, 'A new "body" is for exactly one id. To fix many, send a "patch".'],
    [relativeTo && patch === undefined, '"relativeTo" says where the paths of a "patch" start, and there is none.'],
    [
      !dryRun && (limit ?? next) !== undefined,
      '"limit" and "next" only page a dry run. To replay a few letters, name their "ids".',
    ],
  ]
  const [, message] = faults.find(([found]) => found) ?? []
  if (message) throw new Refusal(message)
}

export function hasFix({ body, patch }: Order): boolean {
  return body !== undefined || patch !== undefined
}

export function storeOrder(desk: Desk, key: string, order: Order): Promise<void> {
  return desk.archive.create(key, JSON.stringify({ format: FORMAT, order }))
}

export async function readOrder(desk: Desk, key: string): Promise<Order> {
  const { format, order } = JSON.parse(await desk.archive.read(key))
  if (format !== FORMAT) throw new Error(`${key} has format ${format}, which is newer than this code. Upgrade it.`)
  return order
}
