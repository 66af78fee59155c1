import { hasStatus } from '../../aws/transport.ts'
import type { ReplayRequest, Run, Signature } from '../api/runs.ts'
import type { OperatorContext } from '../context.ts'
import type { Operation } from '../fix/patch.ts'
import type { Filter } from '../query/filter.ts'
import type { Candidate } from '../query/search.ts'

/** What a run is to do. It never changes, and is kept in the archive because a body does not fit in a row. */
export interface RunSpec
  extends Signature,
    Pick<ReplayRequest, 'body' | 'relativeTo' | 'force' | 'rewind' | 'rate' | 'tolerance' | 'to'> {
  action: Run['action']
  /** Named letters are in order of position, each with the generation that it had when it was named. */
  selection: { filter: Filter } | { named: (Candidate & { generation: number })[] }
  patch?: Operation[]
  /** A replay of blocked messages, which only gives them its fix. */
  inPlace?: true
  /** The runs that this one is the rest of. They had the same fix. */
  continues?: string[]
}

/**
 * Format 2 is format 1 with more optional fields. Code that knows only format 1 would ignore them, and might then send
 * other letters than were asked for, or send them elsewhere. So a spec that has any is marked as format 2.
 */
const FORMAT_1 = {
  actions: ['replay', 'discard', 'restore'],
  fields: [
    'action',
    'by',
    'principal',
    'reason',
    'body',
    'patch',
    'relativeTo',
    'force',
    'rate',
    'tolerance',
    'selection',
  ],
  filter: ['consumer', 'class', 'group', 'subject', 'version', 'text', 'statuses', 'since', 'until', 'asOf'],
}

export function storeSpec(context: OperatorContext, key: string, spec: RunSpec): Promise<void> {
  const hasOnly = (object: object, names: string[]) =>
    Object.entries(object).every(([name, value]) => value === undefined || names.includes(name))
  const filter = 'filter' in spec.selection ? spec.selection.filter : {}
  const isPlain =
    FORMAT_1.actions.includes(spec.action) && hasOnly(spec, FORMAT_1.fields) && hasOnly(filter, FORMAT_1.filter)
  return context.archive.create(key, JSON.stringify({ format: isPlain ? 1 : 2, order: spec }))
}

/** Nothing, if the bucket's retention has removed it. */
export async function readSpec(context: OperatorContext, key: string): Promise<RunSpec | undefined> {
  const text = await context.archive.read(key).catch((error) => {
    if (!hasStatus(error, 404)) throw error
  })
  if (!text) return undefined
  const { format, order: spec } = JSON.parse(text)
  if (format > 2) throw new Error(`${key} has format ${format}, which is newer than this code. Upgrade it.`)
  return spec
}

export function hasFix({ body, patch }: RunSpec): boolean {
  return body !== undefined || patch !== undefined
}
