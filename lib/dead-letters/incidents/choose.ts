/** Which parked messages to release. Pure. */

import { MINUTE } from '../../settings.ts'
import type { Canary, Incident, Ramp } from '../../store/incident-rows.ts'
import type { Waiting } from '../query/waiting.ts'

export const FIRST_WAVE = 10
export const MAX_WAVE = 2000
/** Waves in a row with no success, after which the rest of a page is left parked. */
export const MAX_MISSES = 3
/** A canary that has not been heard of for this long no longer holds up the next. */
const CANARY_TIMEOUT_MS = 5 * MINUTE
/** Under a minute, since ticks are not exactly a minute apart. Any sooner is a second delivery of one tick. */
const CANARY_SPACING_MS = MINUTE / 2

/** Its own try or its last is due, or it was released before `lostBefore` and has not been heard of. */
export function isDue({ retry }: Waiting, now: number, lostBefore: number): boolean {
  if (retry?.state === 'released') return (retry.releasedAt ?? 0) <= lostBefore
  return retry?.state === 'parked' && retry.dueAt <= now
}

function mayGoEarly({ retry }: Waiting, now: number): boolean {
  return retry?.state === 'parked' && retry.notBefore <= now
}

export function isTimeForCanary({ canary }: Incident, now: number): boolean {
  return !canary || now - canary.at >= (canary.result === 'pending' ? CANARY_TIMEOUT_MS : CANARY_SPACING_MS)
}

/** Of each failure group, the least tried message that may go, and of those the first. */
export function leastTried(entries: Waiting[], now: number): Waiting[] {
  const best = new Map<string, Waiting>()
  for (const entry of entries.filter((each) => mayGoEarly(each, now))) {
    const rival = best.get(entry.group.id)
    if (!rival || entry.releases < rival.releases) best.set(entry.group.id, entry)
  }
  return [...best.values()]
}

/** The groups take turns. `candidates` has one message of each. */
export function nextCanary(candidates: Waiting[], last: Canary | undefined): Waiting | undefined {
  const inTurn = [...candidates].sort((a, b) => (a.group.id < b.group.id ? -1 : 1))
  return inTurn.find(({ group }) => group.id > (last?.group ?? '')) ?? inTurn[0]
}

/**
 * The canary's group first, oldest first. After a wave with no success, any at random: the oldest may all be of a
 * tenant that is still down.
 */
export function nextWave(page: Waiting[], ramp: Ramp, canary: Canary | undefined, now: number, random: () => number) {
  const rankOf = (entry: Waiting) => (ramp.misses > 0 ? random() : Number(entry.group.id !== canary?.group))
  return page
    .filter((entry) => mayGoEarly(entry, now) && entry.failedAt < ramp.startedAt)
    .map((entry) => ({ entry, rank: rankOf(entry) }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, ramp.size)
    .map(({ entry }) => entry)
}

/** The next wave is twice the size of what succeeded in this one. */
export function afterWave(ramp: Ramp, shareSucceeded: number): Ramp {
  const misses = shareSucceeded > 0 ? 0 : ramp.misses + 1
  const size = Math.min(Math.max(Math.round(2 * shareSucceeded * ramp.size), FIRST_WAVE), MAX_WAVE)
  return { startedAt: ramp.startedAt, size, misses }
}
