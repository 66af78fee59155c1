/** Looks after the parked messages: releases what is due, and ends an incident once none is left. */

import { publishMetrics } from '../../aws/metrics.ts'
import { queue } from '../../aws/sqs.ts'
import { DAY, HOUR, INCIDENT_METRIC, MINUTE, type Registration, SECOND } from '../../settings.ts'
import { changeIncidentRow, type Incident, type IncidentRow, readIncidentRows } from '../../store/incident-rows.ts'
import { chunks } from '../chunks.ts'
import { type OperatorContext, ownConsumers } from '../context.ts'
import { pausedUntil } from '../pause.ts'
import { isInArchive, type Waiting, waitingOn } from '../query/waiting.ts'
import { messageOf } from '../refusal.ts'
import { isDue, leastTried, MAX_WAVE } from './choose.ts'
import { recovery } from './recovery.ts'

/** Longer than the longest default wait, so that the messages that opened an incident have all failed again. */
const NARROW_AFTER_MS = 20 * MINUTE
const LOST_AFTER_MS = 15 * MINUTE

/** How many messages wait in the incident, by class. */
type Census = Map<string, number>

interface Tending extends ReturnType<typeof recovery> {
  context: OperatorContext
  consumer: Registration
  /** When its last pause ended. */
  runningSince: number
}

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

/** The list is read even with no incident open, since a message may be parked just as one ends. */
async function tend(context: OperatorContext, consumer: Registration, row: IncidentRow): Promise<boolean> {
  // A paused consumer would answer no canary, and a deliberate pause rings no alarm.
  const runningSince = row.incident ? await pausedUntil(context, [consumer.name]) : 0
  if (runningSince > context.host.now()) return true
  if (row.incident) publishAge(context, consumer, Math.max(row.incident.openedAt, runningSince))

  const tending = { context, consumer, runningSince, ...recovery(context, consumer) }
  const walked = await walk(tending, row.incident && (await tending.hearCanary(row.incident)))
  let { incident } = walked
  if (!incident) return false
  if (!walked.wasRamping) incident = await tending.tryCanary(incident, walked.candidates)
  if (!walked.wasRamping && incident.ramp) incident = (await walk(tending, incident)).incident ?? incident
  return save(context, row, incident, walked.census)
}

/**
 * Goes through the consumer's parked messages, oldest first, a page at a time. It releases those that are due and,
 * during a ramp, all the others. If there are too many for one tick, the next goes on from the cursor.
 */
async function walk(tending: Tending, before: Incident | undefined) {
  const { context, consumer, release, rampUp } = tending
  const deadline = context.budget.until('tick')
  const census: Census = new Map()
  const wasRamping = before?.ramp !== undefined
  let incident = before
  let candidates: Waiting[] = []

  for await (const page of chunks(waitingOn(context, consumer.name, 'parked', before?.cursor), MAX_WAVE)) {
    const now = context.host.now()
    const waiting = page.filter((entry) => isWaiting(entry, now))
    for (const { retry } of waiting) {
      const name = retry?.incident?.class ?? ''
      census.set(name, (census.get(name) ?? 0) + 1)
    }
    const lostBefore = await lostBeforeOf(tending, page)
    await release(
      page.filter((entry) => isDue(entry, now, lostBefore)),
      'due',
    )
    candidates = leastTried([...candidates, ...tending.untried(page)], now)
    incident ??= waiting[0] && reopened(waiting[0], now)
    if (!incident) continue

    const { isDone, ramp } = await rampUp(incident, page)
    incident = { ...incident, ramp, cursor: isDone ? page.at(-1)?.position : incident.cursor }
    if (!isDone || (page.length === MAX_WAVE && deadline())) return { incident, wasRamping, candidates }
  }
  const atEnd = incident && { ...incident, ramp: undefined, cursor: undefined }
  return { incident: atEnd, wasRamping, candidates, census: before?.cursor ? undefined : census }
}

/** A held message that is long overdue has gone from its queue, and must not keep the incident open. */
function isWaiting(entry: Waiting, now: number): boolean {
  return entry.retry?.incident !== undefined && (isInArchive(entry) || now < entry.retry.dueAt + HOUR)
}

/** For messages that were parked as the incident ended. It takes no new ones. */
function reopened({ openedAt: since }: Waiting, now: number): Incident {
  return { since, openedAt: now, widenedAt: now, classes: [], after: 0 }
}

/** Behind a backlog, or after a pause, a release can be late without being lost. */
async function lostBeforeOf({ context, consumer, runningSince }: Tending, page: Waiting[]): Promise<number> {
  const now = context.host.now()
  if (now - runningSince < LOST_AFTER_MS) return 0
  const isLate = page.some(({ retry }) => (retry?.releasedAt ?? now) <= now - LOST_AFTER_MS)
  const hasBacklog = isLate && (await queue(context.call, consumer.queueUrl).depth()).visible > 0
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
