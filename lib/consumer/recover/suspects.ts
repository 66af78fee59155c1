/** Keeps the list of messages that have failed a retry, and opens an incident once they show a common cause. */

import { reasonOf } from '../../message/cause.ts'
import type { IncidentClass } from '../../policy/incident.ts'
import { HOUR, isFifo } from '../../settings.ts'
import { changeIncidentRow, type IncidentRow } from '../../store/incident-rows.ts'
import { type MessageRow, streakOf } from '../../store/message-row.ts'
import { rowsById } from '../../store/message-rows.ts'
import { isIn } from '../../store/where.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'

export interface Suspect {
  arrival: Arrival
  /** From before this failure. */
  row: MessageRow
  class: IncidentClass
  /** The consumer's `incident.after`. */
  after: number
  /** This was its last `transient` attempt, so one other message is enough to open an incident. */
  isSpent: boolean
  /** The latest success that this process has seen. */
  succeededAt: number
}

/** A suspect that has died still counts for a message that begins to fail within this time. */
const DEATH_COUNTS_MS = HOUR

export function isOpen(row: IncidentRow | undefined, failureClass: IncidentClass): boolean {
  return row?.incident?.classes.includes(failureClass) === true
}

export async function addSuspect(invocation: Invocation, seen: IncidentRow, suspect: Suspect): Promise<IncidentRow> {
  const { class: failureClass, after, isSpent } = suspect
  const added = await changeIncidentRow(invocation.aws, seen, (row) => {
    const ids = row.suspects[failureClass] ?? []
    if (isOpen(row, failureClass) || ids.includes(suspect.row.id)) return undefined
    const succeededAt = Math.max(row.succeededAt ?? 0, suspect.succeededAt)
    return { ...withSuspects(row, failureClass, [...ids, suspect.row.id].slice(-after)), succeededAt }
  })
  const mayOpen = isSpent || (added.suspects[failureClass] ?? []).length >= after
  return mayOpen && !isOpen(added, failureClass) ? openIfConfirmed(invocation, added, suspect) : added
}

/** The suspects' rows say which of them still count. If those are too few, the others are forgotten. */
async function openIfConfirmed(invocation: Invocation, seen: IncidentRow, suspect: Suspect): Promise<IncidentRow> {
  const { aws, settings } = invocation
  const { class: failureClass, after, isSpent } = suspect
  const ids = seen.suspects[failureClass] ?? []
  const rows = [...(await rowsById(aws, settings.consumer, ids)).values()]
  const now = aws.host.now()
  const sinceOf = (row: MessageRow) => streakOf(row, failureClass, now).classSince
  const diedAfter = Math.max(sinceOf(suspect.row) - DEATH_COUNTS_MS, seen.succeededAt ?? 0, suspect.succeededAt)
  const others = rows.filter((row) => row.id !== suspect.row.id && stillCounts(row, failureClass, diedAfter))
  const failing = [suspect.row, ...others]
  const opens =
    failing.length >= after || (isSpent && (others.length > 0 || (await holdsOthersUp(invocation, suspect.arrival))))
  const cleared = ids.filter((id) => !failing.some((row) => row.id === id))

  return changeIncidentRow(aws, seen, (row) => {
    if (isOpen(row, failureClass) || (!opens && cleared.length === 0)) return undefined
    if (!opens) {
      const remaining = row.suspects[failureClass]?.filter((id) => !cleared.includes(id))
      return withSuspects(row, failureClass, remaining ?? [])
    }
    const since = Math.min(...failing.map(sinceOf))
    const before = row.incident ?? { since, openedAt: now, classes: [], version: settings.consumerVersion }
    const incident = { ...before, classes: [...before.classes, failureClass], widenedAt: now, after }
    return { ...withSuspects(row, failureClass, []), incident }
  })
}

function stillCounts(row: MessageRow, failureClass: IncidentClass, diedAfter: number): boolean {
  const { cause, verdict } = row
  // A newer version of its subject has met the fault since, and is being tried in its place.
  if (verdict?.action === 'retry' && reasonOf(cause) === 'newer-version-pending') return true
  if (cause?.class !== failureClass) return false
  return verdict?.action === 'dead-letter' ? cause.at > diedAfter : verdict?.action === 'retry' && !isIn(row, 'lost')
}

/** SQS does not say which group a message that it has not handed over belongs to, so any that is waiting counts. */
async function holdsOthersUp({ settings, workQueue }: Invocation, { isFollowed, unqueued }: Arrival): Promise<boolean> {
  if (!isFifo(settings.queueArn)) return false
  return isFollowed || unqueued || (await workQueue.depth()).visible > 0
}

function withSuspects(row: IncidentRow, failureClass: IncidentClass, ids: string[]): IncidentRow {
  return { ...row, suspects: { ...row.suspects, [failureClass]: ids } }
}
