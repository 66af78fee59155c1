import { userInfo } from 'node:os'
import type { LetterStatus, Selection, Signature, Time, Where } from '../dead-letters/protocol.ts'
import type { Context, TargetFlags } from './context.ts'
import { UsageError } from './exit.ts'
import { noteIntake } from './intake.ts'
import type { Target } from './target.ts'
import { count } from './text.ts'

/** The replay function checks the values, and names the nearest valid one. */
export interface FilterFlags extends TargetFlags, Omit<Where, 'version'> {
  consumerVersion?: string
}

export interface ChangeFlags extends FilterFlags, Signature {
  all?: boolean
  yes?: boolean
  detach?: boolean
  wait?: number
}

export function whereOf(flags: FilterFlags): Where | undefined {
  const { consumer, group, subject, consumerVersion: version, status, since, until, text, run, outcome } = flags
  const where = { consumer, class: flags.class, group, subject, version, status, since, until, text, run, outcome }
  return Object.values(where).some((value) => value !== undefined) ? where : undefined
}

export function selectionOf(ids: string[], flags: ChangeFlags): Selection {
  const where = whereOf(flags)
  const ways = [ids.length > 0 && { ids }, where && { where }, flags.all && { all: true as const }].filter(
    (way) => !!way,
  )
  const [selection] = ways
  if (!selection) throw new UsageError('Say which letters: give their ids, a filter such as --group, or --all.')
  if (ways.length > 1) throw new UsageError('Give ids, filters or --all, but only one of the three.')
  return selection
}

export function signatureOf({ by, reason }: Signature): Signature {
  return { by: by ?? userName(), reason }
}

function userName(): string | undefined {
  try {
    return userInfo().username
  } catch {
    // In a container, a user may have no name.
    return undefined
  }
}

export function isBulk({ ids }: Selection): boolean {
  return ids?.length !== 1
}

/**
 * Asks whether to go on, naming how many letters and where. Returns the time of the count: passed as `asOf`, it leaves
 * out letters that die while the question waits. `status` is the one that the action selects by default.
 */
export async function confirmSelection(
  { terminal }: Context,
  { operate, title }: Target,
  verb: string,
  { ids, where }: Selection,
  status: LetterStatus = 'open',
): Promise<Time | undefined> {
  if (ids) {
    await terminal.confirm(`${verb} ${count(new Set(ids).size, 'letter')} in ${title}?`)
    return undefined
  }
  const counted = await operate({ action: 'count', where: { ...where, status: where?.status ?? status } })
  noteIntake(terminal, counted.intake)
  if (counted.count > 0 || !counted.exact) {
    await terminal.confirm(`${verb} ${counted.exact ? '' : 'at least '}${count(counted.count, 'letter')} in ${title}?`)
  }
  return counted.asOf
}
