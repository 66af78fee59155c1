/** Looks after the parked messages: releases what is due, and ends an incident once none is left. */

import { publishMetrics } from '../../aws/metrics.ts'
import { queue } from '../../aws/sqs.ts'
import { DAY, HOUR, INCIDENT_METRIC, MINUTE, type Registration, SECOND } from '../../settings.ts'
import { changeIncidentRow, type Incident, type IncidentRow, readIncidentRows } from '../../store/incident-rows.ts'
import { chunks } from '../chunks.ts'
import { type OperatorContext, ownConsumers } from '../context.ts'
import { pausedUntil } from '../pause.ts'
import { type Waiting, waitingOn } from '../query/waiting.ts'
import { messageOf } from '../refusal.ts'
import { isDue, MAX_WAVE } from './choose.ts'
import { recovery } from './recovery.ts'

/** Longer than the longest default wait, so that the messages that opened an incident have all failed again. */
const NARROW_AFTER_MS = 20 * MINUTE
const LOST_AFTER_MS = 15 * MINUTE

/** How many messages wait in the incident, by class. */
type Census = Map<string, number>

/** Gives the number of consumers that need the next tick. One that fails does not hold up the others. */
export async function tendIncidents(context: OperatorContext): Promise<number> {
  const consumers = ownConsumers(context)
  const rows = await readIncidentRows(
    context,
    consumers.map(({ name }) => name),
  )
  const results = await Promise.allSettled(
    consumers.map((consumer, index) =>
      tend(context, consumer, rows[index] ?? { consumer: consumer.name, suspects: {} }),
    ),
  )
  const problems = results.flatMap((result) => (result.status === 'rejected' ? [messageOf(result.reason)] : []))
  if (problems.length > 0) throw new Error(`Parked messages could not be released. ${problems.join(' ')}`)
  return results.filter((result) => result.status === 'fulfilled' && result.value).length
}

/**
 * Walks the consumer's parked messages, oldest first, a page at a time. If there are too many for one tick, the next
 * goes on from the cursor. The list is read even with no incident open, since a message may be parked just as one ends.
 */
async function tend(context: OperatorContext, consumer: Registration, row: IncidentRow): Promise<boolean> {
  const deadline = context.budget.until('tick')
  const { release, tryCanary, rampUp } = recovery(context, consumer, deadline)
  let { incident } = row
  // A paused consumer would answer no canary, and a deliberate pause rings no alarm.
  const runningSince = incident ? await pausedUntil(context, [consumer.name]) : 0
  if (runningSince > context.host.now()) return true
  if (incident) publishAge(context, consumer, Math.max(incident.openedAt, runningSince))
  const from = incident?.cursor
  const census: Census = new Map()
  let cursor = from
  let pages = 0

  for await (const page of chunks(waitingOn(context, consumer.name, 'parked', from), MAX_WAVE)) {
    const waiting = page.filter((entry) => isWaiting(entry, context.host.now()))
    for (const { retry } of waiting) {
      const name = retry?.incident?.class ?? ''
      census.set(name, (census.get(name) ?? 0) + 1)
    }
    incident ??= waiting[0] && reopened(waiting[0], context.host.now())
    if (incident && pages++ === 0) incident = await tryCanary(incident, page)
    const now = context.host.now()
    const lostBefore = now - runningSince < LOST_AFTER_MS ? 0 : await lostBeforeOf(context, consumer, page)
    await release(
      page.filter((entry) => isDue(entry, now, lostBefore)),
      'due',
    )
    if (!incident) continue

    const ramped = await rampUp(incident, page)
    incident = ramped.incident
    if (ramped.isDone) cursor = page.at(-1)?.position
    if (!ramped.isDone || (page.length === MAX_WAVE && deadline())) return save(context, row, { ...incident, cursor })
  }
  if (!incident) return false
  return save(context, row, { ...incident, ramp: undefined, cursor: undefined }, from ? undefined : census)
}

/** A held message that is long overdue has gone from its queue, and must not keep the incident open. */
function isWaiting({ retry }: Waiting, now: number): boolean {
  if (!retry?.incident) return false
  return retry.state === 'parked' || retry.state === 'released' || now < retry.dueAt + HOUR
}

/** For messages that were parked as the incident ended. It takes no new ones. */
function reopened({ openedAt: since }: Waiting, now: number): Incident {
  return { since, openedAt: now, widenedAt: now, classes: [], after: 0 }
}

/** Behind a backlog, a release can be late without being lost. */
async function lostBeforeOf(context: OperatorContext, { queueUrl }: Registration, page: Waiting[]): Promise<number> {
  const now = context.host.now()
  const isLate = page.some(({ retry }) => (retry?.releasedAt ?? now) <= now - LOST_AFTER_MS)
  const hasBacklog = isLate && (await queue(context.call, queueUrl).depth()).visible > 0
  return now - (hasBacklog ? DAY : LOST_AFTER_MS)
}

/** Stores the progress, and says whether the incident is still open. `census` is given if the whole list was read. */
async function save(context: OperatorContext, seen: IncidentRow, progress: Incident, census?: Census) {
  const { canary, ramp, cursor, version } = progress
  const row = await changeIncidentRow(context, seen, (current) => {
    // The consumer may have added a class meanwhile.
    const incident = { ...(current.incident ?? progress), canary, ramp, cursor, version }
    const age = context.began - incident.widenedAt
    // The message that opens an incident is parked just after, and the index shows it later still.
    if (census?.size === 0 && age >= MINUTE / 2) return { ...current, incident: undefined }
    if (!census || age < NARROW_AFTER_MS) return { ...current, incident }
    // Otherwise one poison message an hour would keep an incident open for ever.
    const classes = incident.classes.filter((name) => (census.get(name) ?? 0) >= incident.after)
    return { ...current, incident: { ...incident, classes } }
  })
  return row.incident !== undefined
}

function publishAge({ host, settings }: OperatorContext, { name }: Registration, since: number): void {
  const age = { [INCIDENT_METRIC]: (host.now() - since) / SECOND }
  publishMetrics(host, { Deployment: settings.deployment, Consumer: name }, age, { [INCIDENT_METRIC]: 'Seconds' })
}
