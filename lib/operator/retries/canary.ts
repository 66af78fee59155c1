/** Finds out whether an incident's fault is over, by releasing one message at a time. */

import { MINUTE } from '../../settings.ts'
import type { Canary, Incident } from '../../store/incident-rows.ts'
import { type MessageRow, retryOf } from '../../store/message-row.ts'
import { errorLineOf } from '../query/describe.ts'
import type { Waiting } from '../query/waiting.ts'
import { subjectTagOf, withNewRamp } from './ramp.ts'
import { type Releaser, resultOf } from './release.ts'

/** A canary that has no outcome after this long no longer holds up the next. */
const CANARY_TIMEOUT_MS = 5 * MINUTE
/** Under a minute, since ticks are not exactly a minute apart. Any sooner is a second delivery of one tick. */
const CANARY_SPACING_MS = MINUTE / 2

/** For each subject of each failure group: when it was last tried, and its best message for the next try. */
export type Turns = Map<string, { triedAt: number; entry?: Waiting }>

/** Entries come oldest first. A subject offers its least tried, and of those its newest, which waits behind no other version. */
export function noteTurn(turns: Turns, entry: Waiting, mayGo: boolean): void {
  const key = `${entry.group.id} ${entry.subject}`
  const { triedAt = 0, entry: rival } = turns.get(key) ?? {}
  const isBetter = mayGo && entry.releases <= (rival?.releases ?? entry.releases)
  turns.set(key, {
    triedAt: Math.max(triedAt, entry.retry?.releasedAt ?? entry.failedAt),
    entry: isBetter ? entry : rival,
  })
}

/** Releases the message whose turn it is, if it is time for that, and waits for its outcome. */
export async function sendCanary(releaser: Releaser, incident: Incident, turns: Turns): Promise<Incident> {
  const at = releaser.context.host.now()
  const entry = isTimeForNext(incident.canary, at) && nextInTurn(turns, incident.canary)
  if (!entry) return incident
  const [id] = await releaser.release([entry], 'canary')
  if (!id) return incident
  const canary = { id, group: entry.group.id, subjectTag: subjectTagOf(entry), at, result: 'pending' } as const
  return checkCanary(releaser, { ...incident, canary })
}

/**
 * Waits for the outcome of a pending canary. A success starts a ramp. So does a new version of the consumer, which may
 * have fixed only some of the messages, and a failure in a new class, which may mean that the first fault is over.
 */
export async function checkCanary(releaser: Releaser, incident: Incident): Promise<Incident> {
  const { canary } = incident
  if (canary?.result !== 'pending') return incident
  const [row] = (await releaser.awaitOutcomes([canary.id], canary.at)) ?? []
  if (!row) return incident
  const now = releaser.context.host.now()
  const result = resultOf(row)
  if (result === 'succeeded') return withNewRamp({ ...incident, canary: { ...canary, result }, recoveredAt: now }, now)

  const error = row.cause && errorLineOf(row.cause.error)
  const failed: Canary = { ...canary, result: 'failed', error }
  const version = row.cause?.consumerVersion
  const changed = { ...incident, canary: failed, version }
  const isNewVersion = incident.version !== undefined && version !== incident.version
  return isNewVersion || hasNewClass(row, incident) ? withNewRamp(changed, now) : changed
}

function hasNewClass(row: MessageRow, { classes, waitingIn = [] }: Incident): boolean {
  const name = retryOf(row)?.incident?.class
  return name !== undefined && !classes.includes(name) && !waitingIn.includes(name)
}

function isTimeForNext(last: Canary | undefined, now: number): boolean {
  return !last || now - last.at >= (last.result === 'pending' ? CANARY_TIMEOUT_MS : CANARY_SPACING_MS)
}

/** The failure groups take turns. Within one, the subject goes that has been left untried the longest. */
function nextInTurn(turns: Turns, last: Canary | undefined): Waiting | undefined {
  const entries = [...turns.values()].sort((a, b) => a.triedAt - b.triedAt).flatMap(({ entry }) => entry ?? [])
  const groups = [...new Set(entries.map(({ group }) => group.id))].sort()
  const next = groups.find((id) => id > (last?.group ?? '')) ?? groups[0]
  return entries.find(({ group }) => group.id === next)
}
