/** Finds out whether an incident's fault is over, by releasing one message at a time. */

import { MINUTE } from '../../settings.ts'
import type { Canary, Incident } from '../../store/incident-rows.ts'
import { errorLineOf } from '../query/describe.ts'
import type { Waiting } from '../query/waiting.ts'
import { withNewRamp } from './ramp.ts'
import { type Releaser, resultOf } from './release.ts'

/** A canary that has no outcome after this long no longer holds up the next. */
const CANARY_TIMEOUT_MS = 5 * MINUTE
/** Under a minute, since ticks are not exactly a minute apart. Any sooner is a second delivery of one tick. */
const CANARY_SPACING_MS = MINUTE / 2

/**
 * Of each failure group, the least tried of `entries`, which are oldest first. A tie goes to the oldest. After an
 * inconclusive canary it goes to the newest, because the old messages may all be waiting behind newer versions.
 */
export function canaryCandidates(entries: Waiting[], last: Canary | undefined): Waiting[] {
  const best = new Map<string, Waiting>()
  for (const entry of last?.inconclusive ? [...entries].reverse() : entries) {
    const rival = best.get(entry.group.id)
    if (!rival || entry.releases < rival.releases) best.set(entry.group.id, entry)
  }
  return [...best.values()]
}

/** Releases one of the candidates, if it is time for that, and waits for its outcome. */
export async function sendCanary(releaser: Releaser, incident: Incident, candidates: Waiting[]): Promise<Incident> {
  const at = releaser.context.host.now()
  const entry = isTimeForNext(incident.canary, at) && nextInTurn(candidates, incident.canary)
  if (!entry) return incident
  const [id] = await releaser.release([entry], 'canary')
  if (!id) return incident
  return checkCanary(releaser, { ...incident, canary: { id, group: entry.group.id, at, result: 'pending' } })
}

/**
 * Waits for the outcome of a pending canary. A success starts a ramp. So does a new version of the consumer, which may
 * have fixed only some of the messages.
 */
export async function checkCanary(releaser: Releaser, incident: Incident): Promise<Incident> {
  const { canary } = incident
  if (canary?.result !== 'pending') return incident
  const [row] = (await releaser.awaitOutcomes([canary.id], canary.at)) ?? []
  if (!row) return incident
  const now = releaser.context.host.now()
  const result = resultOf(row)
  if (result === 'succeeded') return withNewRamp({ ...incident, canary: { ...canary, result } }, now)

  const error = row.cause && errorLineOf(row.cause.error)
  const failed: Canary = { ...canary, result: 'failed', error, inconclusive: result === 'inconclusive' }
  const version = row.cause?.consumerVersion
  const changed = { ...incident, canary: failed, version }
  const isNewVersion = incident.version !== undefined && version !== incident.version
  return isNewVersion ? withNewRamp(changed, now) : changed
}

function isTimeForNext(last: Canary | undefined, now: number): boolean {
  return !last || now - last.at >= (last.result === 'pending' ? CANARY_TIMEOUT_MS : CANARY_SPACING_MS)
}

/** The failure groups take turns. `candidates` has one message of each. */
function nextInTurn(candidates: Waiting[], last: Canary | undefined): Waiting | undefined {
  const byGroup = [...candidates].sort((a, b) => (a.group.id < b.group.id ? -1 : 1))
  return byGroup.find(({ group }) => group.id > (last?.group ?? '')) ?? byGroup[0]
}
