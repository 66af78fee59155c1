/** What a failed message needs to know of its consumer's incident, and what one process remembers for that. */

import { publishMetrics } from '../../aws/logs.ts'
import type { Rule } from '../../policy/decide.ts'
import { type IncidentClass, type Interval, isIncidentClass } from '../../policy/incident.ts'
import { type Environment, INCIDENT_METRIC, MINUTE, SECOND } from '../../settings.ts'
import { type Incident, type IncidentRow, readIncidentRows } from '../../store/incident-rows.ts'
import { goesOnWaiting, type MessageRow } from '../../store/message-row.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'
import { addSuspect, isOpen, type Suspect } from './suspects.ts'

export interface IncidentState {
  /** Messages that fail a retry in the class are being parked. */
  isOpen: boolean
  /** This process has seen a success lately, or since the message's last failure. */
  amidSuccesses?: true
  /** Absent if the table did not answer. */
  pauses?: Interval[]
}

/** What one process remembers from one invocation to the next. */
interface Memory {
  /** For each class, whether each of its latest retries failed. */
  retries: Partial<Record<IncidentClass, boolean[]>>
  succeededAt: number
  row?: IncidentRow
  /** False if the latest read or write of `row` failed. */
  isCurrent?: boolean
  readAt: number
  publishedAt: number
}

const RECENT_RETRIES = 20
/** So many failures of one message are no bad luck, however well the others do. */
const PERSISTENT_FAILURES = 6
const LATELY_MS = 5 * MINUTE
/** One row takes 3,000 consistent reads a second, and a consumer has 1,000 processes at most. */
const READING_LASTS_MS = SECOND
const PUBLISH_EVERY_MS = 30 * SECOND

// Each process has its own environment, in the test kit too, where several share this module.
const memories = new WeakMap<Environment, Memory>()

function memoryOf({ aws }: Invocation): Memory {
  const memory = memories.get(aws.host.env) ?? { retries: {}, succeededAt: 0, readAt: 0, publishedAt: 0 }
  memories.set(aws.host.env, memory)
  return memory
}

/** True if most of this process's recent retries of the class have failed. */
function noteRetry({ retries }: Memory, failureClass: IncidentClass, failed: boolean): boolean {
  const recent = [...(retries[failureClass] ?? []), failed].slice(-RECENT_RETRIES)
  retries[failureClass] = recent
  return recent.filter(Boolean).length > recent.length / 2
}

/** `row` is the message's, from before it succeeded. */
export function noteSuccess(invocation: Invocation, row: MessageRow | undefined): void {
  const memory = memoryOf(invocation)
  memory.succeededAt = invocation.aws.host.now()
  if (row?.cause && isIncidentClass(row.cause.class)) noteRetry(memory, row.cause.class, false)
}

/** Counts a failed retry towards an incident, which may open one. `row` is the message's, from before this failure. */
export async function consultIncident(
  invocation: Invocation,
  arrival: Arrival,
  row: MessageRow,
  failureClass: IncidentClass,
  { incident: rule, attempts }: Rule,
): Promise<IncidentState> {
  const isWaiting = goesOnWaiting(row, failureClass)
  const failures = (row.failures[failureClass] ?? 0) + 1
  if (!rule || (failures === 1 && !isWaiting)) return { isOpen: false }

  const memory = memoryOf(invocation)
  const { succeededAt } = memory
  // A message that waits in the incident already is no news, and so cannot keep it open.
  const isNews = !isWaiting
  const isPersistent = failures >= PERSISTENT_FAILURES
  const isSuspect = isNews && (noteRetry(memory, failureClass, true) || isPersistent)
  const isSpent = isNews && failureClass === 'transient' && failures >= attempts
  const suspect = { arrival, row, class: failureClass, after: rule.after, isSpent, succeededAt }
  const { row: found, isCurrent } = await refresh(invocation, arrival, isSuspect ? suspect : undefined)
  if (found?.incident && isNews) publishAge(invocation, found.incident)

  // Canaries would notice its recovery sooner than its own waits do.
  const mayJoin = isPersistent && failureClass === 'transient' && found?.incident?.waitingIn?.includes(failureClass)
  const lately = Math.min(invocation.aws.host.now() - LATELY_MS, row.cause?.at ?? Number.POSITIVE_INFINITY)
  return {
    // A message must not die because the table could not say whether it is alone.
    isOpen: isOpen(found, failureClass) || mayJoin || (isSpent && !isCurrent),
    amidSuccesses: succeededAt >= lately || undefined,
    pauses: isCurrent ? (found?.pauses ?? []) : undefined,
  }
}

/** Reads the incident's row, and adds the suspect to it. If the table does not answer, the last reading stands. */
async function refresh(invocation: Invocation, arrival: Arrival, suspect: Suspect | undefined) {
  const { aws, settings, report } = invocation
  const memory = memoryOf(invocation)
  // The messages of one batch would otherwise race each other for the row.
  const unlock = await invocation.lock(['incident'])
  try {
    if (aws.host.now() - memory.readAt >= READING_LASTS_MS) {
      memory.readAt = aws.host.now()
      memory.row = (await readIncidentRows(aws, [settings.consumer]))[0]
      memory.isCurrent = true
    }
    if (memory.row && suspect) memory.row = await addSuspect(invocation, memory.row, suspect)
  } catch (error) {
    memory.isCurrent = false
    report.warn(arrival, 'The state of incidents could not be read or written', error)
  } finally {
    unlock()
  }
  return { row: memory.row, isCurrent: memory.isCurrent }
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
