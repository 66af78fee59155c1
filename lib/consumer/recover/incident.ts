/** Notices that many messages are failing at once, and opens an incident. */

import { publishMetrics } from '../../aws/logs.ts'
import { type IncidentClass, isIncidentClass } from '../../policy/incident.ts'
import { type Environment, INCIDENT_METRIC, SECOND } from '../../settings.ts'
import { changeIncidentRow, type Incident, type IncidentRow, readIncidentRows } from '../../store/incident-rows.ts'
import { type MessageRow, retryOf } from '../../store/message-row.ts'
import { rowsById } from '../../store/message-rows.ts'
import { firstFailureOf } from '../../store/waiting.ts'
import type { Invocation } from '../invocation.ts'

/** What one process remembers from one invocation to the next. */
interface Memory {
  /** For each class, whether each of its latest retries failed. */
  retries: Partial<Record<IncidentClass, boolean[]>>
  row?: IncidentRow
  readAt: number
  publishedAt: number
}

const RECENT_RETRIES = 20
/** One row takes 3,000 consistent reads a second, and a consumer has 1,000 processes at most. */
const READING_LASTS_MS = SECOND
const PUBLISH_EVERY_MS = 30 * SECOND

// Each process has its own environment, in the test kit too, where several share this module.
const memories = new WeakMap<Environment, Memory>()

function memoryOf({ aws }: Invocation): Memory {
  const memory = memories.get(aws.host.env) ?? { retries: {}, readAt: 0, publishedAt: 0 }
  memories.set(aws.host.env, memory)
  return memory
}

/** True if most of this process's recent retries of the class have failed. */
function noteRetry(invocation: Invocation, failureClass: IncidentClass, failed: boolean): boolean {
  const { retries } = memoryOf(invocation)
  const recent = [...(retries[failureClass] ?? []), failed].slice(-RECENT_RETRIES)
  retries[failureClass] = recent
  return recent.filter(Boolean).length > recent.length / 2
}

/** `row` is the message's, from before it succeeded. */
export function noteSuccess(invocation: Invocation, row: MessageRow | undefined): void {
  if (row?.cause && isIncidentClass(row.cause.class)) noteRetry(invocation, row.cause.class, false)
}

/**
 * Counts a failed retry towards an incident, and says whether one is open for its class. If the table does not answer,
 * the last reading stands.
 */
export async function noteFailedRetry(
  invocation: Invocation,
  message: MessageRow,
  failureClass: IncidentClass,
  after: number,
): Promise<boolean> {
  const { aws, settings, report } = invocation
  const memory = memoryOf(invocation)
  const mostFail = noteRetry(invocation, failureClass, true)
  // The messages of one batch would otherwise race each other for the row.
  const unlock = await invocation.lock(['incident'])
  try {
    if (aws.host.now() - memory.readAt >= READING_LASTS_MS) {
      memory.readAt = aws.host.now()
      memory.row = (await readIncidentRows(aws, [settings.consumer]))[0]
    }
    if (memory.row && mostFail) {
      memory.row = await addSuspect(invocation, memory.row, failureClass, message.id, after)
      memory.row = await openIfConfirmed(invocation, memory.row, failureClass, message, after)
    }
  } catch (error) {
    report.warn(message, 'The state of incidents could not be read or written', error)
  } finally {
    unlock()
  }
  const incident = memory.row?.incident
  if (incident) publishAge(invocation, incident)
  return isOpen(memory.row, failureClass)
}

function isOpen(row: IncidentRow | undefined, failureClass: IncidentClass): boolean {
  return row?.incident?.classes.includes(failureClass) === true
}

function addSuspect({ aws }: Invocation, seen: IncidentRow, failureClass: IncidentClass, id: string, after: number) {
  return changeIncidentRow(aws, seen, (row) => {
    const suspects = row.suspects[failureClass] ?? []
    if (isOpen(row, failureClass) || suspects.includes(id)) return undefined
    return withSuspects(row, failureClass, [...suspects, id].slice(-after))
  })
}

/** Once there are enough suspects, their rows say which are still failing. The others are forgotten. */
async function openIfConfirmed(
  { aws, settings }: Invocation,
  seen: IncidentRow,
  failureClass: IncidentClass,
  message: MessageRow,
  after: number,
): Promise<IncidentRow> {
  const suspects = seen.suspects[failureClass] ?? []
  if (isOpen(seen, failureClass) || suspects.length < after) return seen
  const isFailing = (row: MessageRow) => row.id === message.id || (retryOf(row) && row.cause?.class === failureClass)
  const failing = [...(await rowsById(aws, settings.consumer, suspects)).values()].filter(isFailing)
  const cleared = suspects.filter((id) => !failing.some((row) => row.id === id))
  const now = aws.host.now()
  const since = Math.min(...failing.map((row) => firstFailureOf(row) ?? now))

  return changeIncidentRow(aws, seen, (row) => {
    if (isOpen(row, failureClass)) return undefined
    if (cleared.length > 0) {
      const remaining = row.suspects[failureClass]?.filter((id) => !cleared.includes(id))
      return withSuspects(row, failureClass, remaining ?? [])
    }
    const before = row.incident ?? { since, openedAt: now, classes: [], version: settings.consumerVersion }
    const incident = { ...before, classes: [...before.classes, failureClass], widenedAt: now, after }
    return { ...withSuspects(row, failureClass, []), incident }
  })
}

function withSuspects(row: IncidentRow, failureClass: IncidentClass, ids: string[]): IncidentRow {
  return { ...row, suspects: { ...row.suspects, [failureClass]: ids } }
}

/** The replay function publishes this too. This way the alarm rings even if that function is broken. */
function publishAge(invocation: Invocation, { openedAt }: Incident): void {
  const { aws, settings } = invocation
  const memory = memoryOf(invocation)
  const now = aws.host.now()
  if (now - memory.publishedAt < PUBLISH_EVERY_MS) return
  memory.publishedAt = now
  publishMetrics(aws.host, settings, { [INCIDENT_METRIC]: (now - openedAt) / SECOND })
}
