import type { Aws } from '../aws/connect.ts'
import type { IncidentClass } from '../policy/incident.ts'
import { rowPrefix } from '../settings.ts'
import { compareAndSet, type RowType, readMany } from './rows.ts'

/** One for each consumer. The consumer writes it until an incident opens, and the replay function from then on. */
export interface IncidentRow {
  consumer: string
  revision?: string
  /** For each class that is not being parked, the ids of messages that have failed a retry. */
  suspects: Partial<Record<IncidentClass, string[]>>
  incident?: Incident
}

export interface Incident {
  /** The first failure of the messages that opened it. */
  since: number
  openedAt: number
  /** A message that fails a retry in one of these is parked. */
  classes: IncidentClass[]
  /** When a class was last added. */
  widenedAt: number
  /** The consumer's `incident.after`. */
  after: number
  /** The consumer version that was last seen to fail. */
  version?: string
  canary?: Canary
  ramp?: Ramp
  /** Where the next tick goes on in the list of parked messages, if the last did not reach its end. */
  cursor?: string
  /** Held by the tick that is at work on it. */
  lease?: { token: string; until: number }
}

export interface Canary {
  id: string
  /** Its failure group. The next canary comes from the group after this one. */
  group: string
  at: number
  result: 'pending' | 'succeeded' | 'failed'
  error?: string
  /** It failed in a way that says nothing about the incident. */
  inconclusive?: boolean
}

/** A release of everything that is parked, in waves. */
export interface Ramp {
  /** A message that has failed since this has had its turn. */
  startedAt: number
  /** Of the next wave. */
  size: number
  /** Waves in a row in which every watched message failed again. */
  failedWaves: number
  /** Some of the latest wave, whose outcomes decide the size of the next. */
  sample?: { ids: string[]; at: number }
}

const keyOf = (consumer: string) => `${rowPrefix(consumer)}incident`

const INCIDENT_ROWS: RowType<IncidentRow> = {
  keyOf: ({ consumer }) => keyOf(consumer),
  itemOf: ({ revision: _, ...row }) => ({ row: JSON.stringify(row) }),
  rowOf: ({ row }) => JSON.parse(String(row)),
}

/** One for each consumer, in their order. A consumer that never had a suspect gets an empty one. */
export async function readIncidentRows(aws: Aws, consumers: string[]): Promise<IncidentRow[]> {
  const rows = await readMany(aws, INCIDENT_ROWS, consumers.map(keyOf))
  return consumers.map((consumer) => rows.find((row) => row.consumer === consumer) ?? { consumer, suspects: {} })
}

/** See `compareAndSet`. */
export function changeIncidentRow(aws: Aws, seen: IncidentRow, change: (row: IncidentRow) => IncidentRow | undefined) {
  return compareAndSet(aws, INCIDENT_ROWS, seen, change)
}
