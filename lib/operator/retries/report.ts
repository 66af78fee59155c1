/** What `status` says of incidents and retries. */

import { formatDuration } from '../../duration.ts'
import { groupBy, sum } from '../../lists.ts'
import { type IncidentRow, readIncidentRows } from '../../store/incident-rows.ts'
import type { WaitingList } from '../../store/waiting.ts'
import type { NextStep } from '../api/fields.ts'
import type { ConsumerStatus, Incident, Retries } from '../api/status.ts'
import { type OperatorContext, ownConsumers } from '../context.ts'
import { cutPage } from '../paging.ts'
import { isInArchive, type Waiting, waitingOn } from '../query/waiting.ts'
import { counted, timeOf } from '../wording.ts'

/** Counting reads an index entry for each message, so it stops here. */
const MAX_COUNTED = 10_000
const MAX_CAUSES = 10

/** Each consumer's counts, by name, and the open incidents. */
export async function readRetries(context: OperatorContext) {
  const names = [...ownConsumers(context).map(({ name }) => name), ...context.removed]
  const rows = await readIncidentRows(context, names)
  const found = await Promise.all(rows.map((row) => retriesOf(context, row)))
  return {
    retries: new Map(found.map(({ consumer, counts }) => [consumer, counts])),
    incidents: found.flatMap(({ incident }) => incident ?? []),
  }
}

interface ConsumerRetries {
  consumer: string
  counts: Retries
  incident?: Incident
}

async function retriesOf(context: OperatorContext, row: IncidentRow): Promise<ConsumerRetries> {
  const { consumer } = row
  const read = async (list: WaitingList) =>
    (await cutPage(waitingOn(context, consumer, list), { limit: MAX_COUNTED })).listed
  // What a removed consumer left on its queue or in Scheduler is out of reach.
  if (context.removed.includes(consumer)) {
    return { consumer, counts: { retrying: (await read('parked')).filter(isInArchive).length, failing: 0 } }
  }
  const [parked, retrying, failing] = await Promise.all([read('parked'), read('retrying'), read('failing')])
  const counts: Retries = {
    retrying: parked.length + retrying.length,
    moreRetrying: [parked, retrying, failing].some(({ length }) => length === MAX_COUNTED) || undefined,
    deferred: [...parked, ...retrying].filter(({ deferred }) => deferred).length || undefined,
    failing: failing.length,
  }
  return { consumer, counts, incident: incidentOf(row, parked) }
}

function incidentOf({ consumer, incident }: IncidentRow, parked: Waiting[]): Incident | undefined {
  if (!incident) return undefined
  const { canary } = incident
  const waiting = parked.filter(({ retry }) => retry?.incident)
  const causes = [...groupBy(waiting, ({ group }) => group.id).values()].flatMap((entries) => {
    const group = entries[0]?.group
    return group ? { group: group.id, class: group.class, error: group.error, count: entries.length } : []
  })
  return {
    consumer,
    since: timeOf(incident.since),
    state: incident.ramp ? 'releasing' : 'waiting',
    waiting: waiting.length,
    moreWaiting: parked.length === MAX_COUNTED || undefined,
    causes: causes.sort((a, b) => b.count - a.count).slice(0, MAX_CAUSES),
    lastCanary: canary && { id: canary.id, at: timeOf(canary.at), result: canary.result, error: canary.error },
  }
}

const CANARY_WORDS = { pending: 'is on its way', succeeded: 'succeeded', failed: 'failed' }

export function incidentSentence(incident: Incident, now: number): string {
  const { consumer, since, state, waiting, moreWaiting, causes, lastCanary } = incident
  const count = `${moreWaiting ? 'over ' : ''}${counted(waiting, 'message')} ${waiting === 1 ? 'waits' : 'wait'}`
  const cause = causes[0] ? `, ${causes.length > 1 ? 'most often ' : ''}with ${causes[0].error}` : ''
  const canary = lastCanary ? ` The last canary ${CANARY_WORDS[lastCanary.result]}.` : ''
  const releasing = state === 'releasing' ? ' The rest are being released.' : ''
  return `Incident in ${consumer} for ${formatDuration(now - Date.parse(since))}: ${count}${cause}.${canary}${releasing}`
}

/** Of the messages that neither an incident's sentence nor the next has counted. */
export function retriesSentence(consumers: ConsumerStatus[], incidents: Incident[]): string {
  const inIncidents = sum(incidents.map(({ waiting }) => waiting))
  const retrying =
    sum(consumers.map(({ retrying, failing, deferred = 0 }) => retrying + failing - deferred)) - inIncidents
  if (retrying <= 0) return ''
  const messages = counted(retrying, inIncidents > 0 ? 'other message' : 'message')
  return `${atLeastFor(consumers)}${messages} ${retrying === 1 ? 'has failed, and is' : 'have failed, and are'} being retried.`
}

export function deferredSentence(consumers: ConsumerStatus[]): string {
  const deferred = sum(consumers.map(({ deferred = 0 }) => deferred))
  if (deferred === 0) return ''
  return `${atLeastFor(consumers)}${counted(deferred, 'message')} ${deferred === 1 ? 'is' : 'are'} deferred by a handler.`
}

function atLeastFor(consumers: ConsumerStatus[]): string {
  return consumers.some(({ moreRetrying }) => moreRetrying) ? 'At least ' : ''
}

export function retryAdvice(consumers: ConsumerStatus[]): NextStep[] {
  const [busiest] = consumers
    .filter(({ retrying, deferred = 0 }) => retrying > deferred)
    .sort((a, b) => b.retrying - a.retrying)
  if (!busiest) return []
  const where = { consumer: busiest.name, status: 'retrying' }
  return [
    { to: 'list what is waiting for a retry', send: { action: 'list', where } },
    { to: 'retry those now, once the cause is fixed', send: { action: 'retry', where } },
  ]
}
