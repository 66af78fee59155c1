/** Releases an incident's parked messages in waves, which grow for as long as they succeed. */

import type { Incident, Ramp } from '../../store/incident-rows.ts'
import type { MessageRow } from '../../store/message-row.ts'
import type { Waiting } from '../query/waiting.ts'
import { type Releaser, resultOf } from './release.ts'

const FIRST_WAVE = 10
export const MAX_WAVE = 2000
/** After this many waves in a row that failed entirely, the rest of a page is left parked. */
const MAX_FAILED_WAVES = 3
/** How many messages of a wave are watched. */
const SAMPLE_SIZE = 10

export function withNewRamp(incident: Incident, now: number): Incident {
  return { ...incident, ramp: { startedAt: now, size: FIRST_WAVE, failedWaves: 0 }, cursor: undefined }
}

/** Releases a page, each wave once the one before has its outcomes. `isDone` is false if time ran out. */
export async function rampThrough(releaser: Releaser, incident: Incident, page: Waiting[]) {
  let { ramp } = incident
  while (ramp) {
    if (ramp.sample) {
      const rows = await releaser.awaitOutcomes(ramp.sample.ids, ramp.sample.at)
      if (!rows) return { ramp, isDone: false }
      ramp = afterWave(ramp, rows)
    }
    // The next page may be of another tenant, whose fault is over.
    if (ramp.failedWaves === MAX_FAILED_WAVES) return { ramp: { ...ramp, failedWaves: 0 }, isDone: true }
    const wave = nextWave(releaser, ramp, page, incident.canary?.group)
    if (wave.length === 0) break
    if (releaser.deadline()) return { ramp, isDone: false }
    const at = releaser.context.host.now()
    const ids = (await releaser.release(wave, 'ramp')).slice(-SAMPLE_SIZE)
    if (ids.length > 0) ramp = { ...ramp, sample: { ids, at } }
  }
  return { ramp, isDone: true }
}

/**
 * The canary's group first, oldest first. After a failed wave, any at random: the oldest may all be of a tenant that is
 * still down.
 */
function nextWave(releaser: Releaser, ramp: Ramp, page: Waiting[], canaryGroup: string | undefined): Waiting[] {
  const { random } = releaser.context.host
  const rankOf = ({ group }: Waiting) => (ramp.failedWaves > 0 ? random() : Number(group.id !== canaryGroup))
  return page
    .filter((entry) => releaser.mayGoEarly(entry) && entry.failedAt < ramp.startedAt)
    .map((entry) => ({ entry, rank: rankOf(entry) }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, ramp.size)
    .map(({ entry }) => entry)
}

/** The next wave is twice the size of what did not fail in this one. */
function afterWave(ramp: Ramp, sample: MessageRow[]): Ramp {
  const passed = sample.filter((row) => resultOf(row) !== 'failed').length
  if (passed === 0) return { startedAt: ramp.startedAt, size: FIRST_WAVE, failedWaves: ramp.failedWaves + 1 }
  const size = Math.round((2 * ramp.size * passed) / sample.length)
  return { startedAt: ramp.startedAt, size: Math.min(Math.max(size, FIRST_WAVE), MAX_WAVE), failedWaves: 0 }
}
