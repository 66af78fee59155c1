/** Finds out whether an incident's fault is over, and then lets its messages out. */

import pMap from 'p-map'
import { MINUTE, type Registration, SECOND } from '../../settings.ts'
import type { Incident, Ramp } from '../../store/incident-rows.ts'
import { type MessageRow, type Release, retryOf } from '../../store/message-row.ts'
import { AT_ONCE, type OperatorContext } from '../context.ts'
import { errorLineOf } from '../query/describe.ts'
import { readManyRows } from '../query/rows.ts'
import type { Waiting } from '../query/waiting.ts'
import { afterWave, FIRST_WAVE, isTimeForCanary, MAX_MISSES, nextCanary, nextWave } from './choose.ts'
import { releaser } from './release.ts'

/** How many of a wave are watched. */
const SAMPLE_SIZE = 10
const FIRST_POLL_MS = SECOND / 2
const MAX_POLL_MS = 8 * SECOND

/** One tick's work on one consumer. */
export function recovery(context: OperatorContext, consumer: Registration) {
  const { host } = context
  const deadline = context.budget.until('tick')
  const releaseOne = releaser(context, consumer)
  /** The index lags, and may go on showing these as parked. */
  const tried = new Set<string>()
  const untried = (page: Waiting[]) => page.filter(({ id }) => !tried.has(id))
  const rowsOf = (ids: string[]) =>
    readManyRows(
      context,
      ids.map((id) => ({ consumer: consumer.name, id })),
    )

  /** Gives the ids of those that were sent. One whose row has changed since it was indexed is left. */
  async function release(entries: Waiting[], kind: Release['kind']): Promise<string[]> {
    const byId = new Map(untried(entries).map((entry) => [entry.id, entry]))
    for (const id of byId.keys()) tried.add(id)
    const isAsIndexed = (row: MessageRow) => {
      const [entry, retry] = [byId.get(row.id), retryOf(row)]
      return (
        retry?.parked === true && row.cause?.at === entry?.failedAt && retry.release?.at === entry?.retry?.releasedAt
      )
    }
    const send = async (row: MessageRow) => ((await releaseOne(row, { kind }, isAsIndexed)) ? [row.id] : [])
    return (await pMap(await rowsOf([...byId.keys()]), send, AT_ONCE)).flat()
  }

  /** The rows of those that have been tried, once all have been or the time is up. */
  async function awaitOutcomes(ids: string[], releasedAt: number): Promise<MessageRow[] | undefined> {
    for (let pauseMs = FIRST_POLL_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_POLL_MS)) {
      if (host.now() - releasedAt < MINUTE / 2) await host.sleep(pauseMs)
      const rows = await rowsOf(ids)
      const settled = rows.filter((row) => !retryOf(row)?.release)
      const isLate = host.now() - releasedAt >= MINUTE / 2
      // One message that hangs must not hold up the rest.
      if (settled.length === rows.length || (isLate && settled.length > 0)) return settled
      if (isLate || deadline()) return undefined
    }
  }

  /** A success starts a ramp. So does a new version of the consumer, which may have mended only some messages. */
  async function hearCanary(incident: Incident): Promise<Incident> {
    const { canary } = incident
    if (canary?.result !== 'pending') return incident
    const [row] = (await awaitOutcomes([canary.id], canary.at)) ?? []
    if (!row) return incident
    const ramping = { ramp: { startedAt: host.now(), size: FIRST_WAVE, misses: 0 }, cursor: undefined }
    if (hasSucceeded(row)) return { ...incident, canary: { ...canary, result: 'succeeded' }, ...ramping }
    const version = row.cause?.consumerVersion
    const failed = { ...canary, result: 'failed', error: row.cause && errorLineOf(row.cause.error) } as const
    const isNewVersion = incident.version !== undefined && version !== incident.version
    return { ...incident, canary: failed, version, ...(isNewVersion && ramping) }
  }

  async function tryCanary(incident: Incident, candidates: Waiting[]): Promise<Incident> {
    const at = host.now()
    const entry = isTimeForCanary(incident, at) && nextCanary(candidates, incident.canary)
    if (!entry || (await release([entry], 'canary')).length === 0) return incident
    return hearCanary({ ...incident, canary: { id: entry.id, group: entry.group.id, at, result: 'pending' } })
  }

  /** Releases a page in waves, each once the one before has been heard of. `isDone` is false if time ran out. */
  async function rampUp({ ramp, canary }: Incident, page: Waiting[]): Promise<{ ramp?: Ramp; isDone: boolean }> {
    while (ramp) {
      if (ramp.sample) {
        const rows = await awaitOutcomes(ramp.sample.ids, ramp.sample.at)
        if (!rows) return { ramp, isDone: false }
        ramp = afterWave(ramp, rows.filter(hasSucceeded).length / (rows.length || 1))
      }
      // The next page may be of another tenant, whose fault is over.
      if (ramp.misses === MAX_MISSES) return { ramp: { ...ramp, misses: 0 }, isDone: true }
      const at = host.now()
      const wave = nextWave(untried(page), ramp, canary, at, host.random)
      if (wave.length === 0) break
      if (deadline()) return { ramp, isDone: false }
      const ids = (await release(wave, 'ramp')).slice(-SAMPLE_SIZE)
      if (ids.length > 0) ramp = { ...ramp, sample: { ids, at } }
    }
    return { ramp, isDone: true }
  }

  return { untried, release, hearCanary, tryCanary, rampUp }
}

function hasSucceeded({ verdict }: MessageRow): boolean {
  return verdict?.action === 'finish'
}
