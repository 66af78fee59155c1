/** Releases parked messages in waves, which grow for as long as they succeed. */

import { createHash } from '../../message/hash.ts'
import type { Canary, Incident, Ramp } from '../../store/incident-rows.ts'
import type { MessageRow } from '../../store/message-row.ts'
import type { Waiting } from '../query/waiting.ts'
import { type Releaser, resultOf } from './release.ts'

const FIRST_WAVE = 10
export const MAX_WAVE = 2000
/** After this many waves in a row that failed entirely, the rest of a page is left parked. */
const MAX_FAILED_WAVES = 3
/** How many messages of a wave are watched. */
const SAMPLE_SIZE = 10
/** However many messages are due, they are all out after about this many waves. */
const MAX_DUE_WAVES = 10

/** Stands for a subject in the incident's row, which no erasure searches. It is too short to identify anyone. */
export function subjectTagOf({ subject }: Waiting): string | undefined {
  return subject && createHash('sha256').update(subject).digest('hex').slice(0, 4)
}

export function withNewRamp(incident: Incident, now: number): Incident {
  return { ...incident, ramp: { startedAt: now, size: FIRST_WAVE, failedWaves: 0 }, cursor: undefined }
}

/** Releases a page, each wave once the one before has its outcomes. `isDone` is false if time ran out. */
export async function rampThrough(releaser: Releaser, incident: Incident, page: Waiting[]) {
  let { ramp } = incident
  const kind = incident.canary?.result === 'succeeded' ? 'ramp' : 'canary'
  while (ramp) {
    if (ramp.sample) {
      const rows = await releaser.awaitOutcomes(ramp.sample.ids, ramp.sample.at)
      if (!rows) return { ramp, isDone: false }
      ramp = afterWave(ramp, rows)
    }
    // The next page may be of another tenant, whose fault is over.
    if (ramp.failedWaves === MAX_FAILED_WAVES) return { ramp: { ...ramp, failedWaves: 0 }, isDone: true }
    const wave = nextWave(releaser, ramp, page, incident.canary)
    if (wave.length === 0) break
    if (releaser.deadline()) return { ramp, isDone: false }
    const at = releaser.context.host.now()
    const ids = (await releaser.release(wave, kind)).slice(-SAMPLE_SIZE)
    if (ids.length > 0) ramp = { ...ramp, sample: { ids, at } }
  }
  return { ramp, isDone: true }
}

/** Gives messages their own or last tries. Each wave waits for the one before, but goes even if that one failed. */
export async function releaseDue(releaser: Releaser, due: Waiting[]): Promise<void> {
  const least = Math.min(Math.max(Math.ceil(due.length / MAX_DUE_WAVES), FIRST_WAVE), MAX_WAVE)
  const rest = [...due]
  for (let size = least; rest.length > 0; ) {
    const at = releaser.context.host.now()
    const ids = (await releaser.release(rest.splice(0, size), 'due')).slice(-SAMPLE_SIZE)
    if (rest.length === 0 || releaser.deadline()) return
    const sample = ids.length > 0 ? await releaser.awaitOutcomes(ids, at) : []
    if (!sample) return
    size = Math.max(sizeAfter(size, sample), least)
  }
}

/**
 * The canary's subject first, then its group, oldest first. After a failed wave, any at random: the oldest may all be of a tenant that is
 * still down.
 */
function nextWave(releaser: Releaser, ramp: Ramp, page: Waiting[], canary: Canary | undefined): Waiting[] {
  const { random } = releaser.context.host
  const distanceOf = (entry: Waiting) =>
    2 * Number(subjectTagOf(entry) !== canary?.subjectTag) + Number(entry.group.id !== canary?.group)
  const rankOf = (entry: Waiting) => (ramp.failedWaves > 0 ? random() : distanceOf(entry))
  return page
    .filter((entry) => releaser.mayGoEarly(entry) && entry.failedAt < ramp.startedAt)
    .map((entry) => ({ entry, rank: rankOf(entry) }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, ramp.size)
    .map(({ entry }) => entry)
}

function afterWave({ startedAt, size, failedWaves }: Ramp, sample: MessageRow[]): Ramp {
  return { startedAt, size: sizeAfter(size, sample), failedWaves: passedIn(sample) === 0 ? failedWaves + 1 : 0 }
}

/** The next wave is twice the size of what did not fail in this one. */
function sizeAfter(size: number, sample: MessageRow[]): number {
  const doubled = Math.round((2 * size * passedIn(sample)) / Math.max(sample.length, 1))
  return Math.min(Math.max(doubled, FIRST_WAVE), MAX_WAVE)
}

function passedIn(sample: MessageRow[]): number {
  return sample.filter((row) => resultOf(row) !== 'failed').length
}
