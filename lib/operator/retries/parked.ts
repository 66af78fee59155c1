/** One pass over a consumer's parked messages. */

import { HOUR, MINUTE } from '../../settings.ts'
import type { Incident } from '../../store/incident-rows.ts'
import { chunks } from '../chunks.ts'
import { isInArchive, type Waiting, waitingOn } from '../query/waiting.ts'
import { canaryCandidates } from './canary.ts'
import { lostBefore } from './overdue.ts'
import { MAX_WAVE, rampThrough } from './ramp.ts'
import type { Releaser } from './release.ts'

/** A release with no outcome after this long is made again. */
const LOST_AFTER_MS = 15 * MINUTE

/** How many messages wait in the incident, by class. */
export type ClassCounts = Map<string, number>

interface Scan {
  incident?: Incident
  /** For the next canary. */
  candidates: Waiting[]
  /** Given only if this scan read the whole list. */
  counts?: ClassCounts
}

/**
 * Goes through the parked messages, oldest first, a page at a time. It releases those that are due and, during a ramp,
 * all the others. If there are too many for one tick, the next goes on from the incident's cursor.
 */
export async function scanParked(releaser: Releaser, before: Incident | undefined): Promise<Scan> {
  const { context, consumer } = releaser
  const counts: ClassCounts = new Map()
  let incident = before
  let candidates: Waiting[] = []

  for await (const page of chunks(waitingOn(context, consumer.name, 'parked', before?.cursor), MAX_WAVE)) {
    const now = context.host.now()
    for (const entry of page) {
      const failureClass = incidentClassOf(entry, now)
      if (!failureClass) continue
      counts.set(failureClass, (counts.get(failureClass) ?? 0) + 1)
      incident ??= reopenedFor(entry, now)
    }
    await releaseDue(releaser, page)
    candidates = canaryCandidates([...candidates, ...page.filter(releaser.mayGoEarly)], incident?.canary)
    if (!incident) continue

    const { ramp, isDone } = await rampThrough(releaser, incident, page)
    if (!isDone) return { incident: { ...incident, ramp }, candidates }
    incident = { ...incident, ramp, cursor: page.at(-1)?.position }
    if (page.length === MAX_WAVE && releaser.deadline()) return { incident, candidates }
  }
  return {
    incident: incident && { ...incident, ramp: undefined, cursor: undefined },
    candidates,
    counts: before?.cursor ? undefined : counts,
  }
}

/** Nothing, if it waits for no incident. A held message that is long overdue has gone from its queue. */
function incidentClassOf(entry: Waiting, now: number): string | undefined {
  const { retry } = entry
  return retry && (isInArchive(entry) || now < retry.dueAt + HOUR) ? retry.incident?.class : undefined
}

/** For a message that was parked just as its incident ended. With no classes, this incident parks no new ones. */
function reopenedFor({ openedAt: since }: Waiting, now: number): Incident {
  return { since, openedAt: now, widenedAt: now, classes: [], after: 0 }
}

/** Releases the messages whose own try or last try is due, and those whose release was lost. */
async function releaseDue(releaser: Releaser, page: Waiting[]): Promise<void> {
  const now = releaser.context.host.now()
  const due = page.filter(({ retry }) => retry?.state === 'parked' && retry.dueAt <= now)
  await releaser.release([...due, ...(await lostReleases(releaser, page))], 'due')
}

async function lostReleases({ context, consumer }: Releaser, page: Waiting[]): Promise<Waiting[]> {
  const releasedBy = (time: number) => page.filter(({ retry }) => retry?.releasedAt && retry.releasedAt <= time)
  const isAnyLate = releasedBy(context.host.now() - LOST_AFTER_MS).length > 0
  return isAnyLate ? releasedBy(await lostBefore(context, consumer, LOST_AFTER_MS)) : []
}
