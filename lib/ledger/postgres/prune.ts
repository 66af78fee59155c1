import type { Pool } from 'pg'
import { type Duration, formatDuration, millisecondsOf } from '../../duration.ts'
import { KEY_MEMORY_MS } from '../../settings.ts'
import { refuseUnknownKeys } from '../../spelling.ts'

/** Each statement is a short transaction of its own, so consumers never wait long for it. */
const KEYS_AT_ONCE = 5000

const DELETE_SOME = `
  DELETE FROM reprieve.keys WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM reprieve.keys WHERE updated_at < now() - $1 * interval '1 millisecond'
    ORDER BY updated_at LIMIT ${KEYS_AT_ONCE} FOR UPDATE SKIP LOCKED))`

/** Forgets keys older than 30 days, or than `olderThan`, and answers how many. Versions are kept for good. */
export async function pruneInbox(pool: Pick<Pool, 'query'>, options: { olderThan?: Duration } = {}): Promise<number> {
  refuseUnknownKeys(options, ['olderThan'], 'pruneInbox()')
  const { olderThan } = options
  const age = olderThan === undefined ? KEY_MEMORY_MS : millisecondsOf(olderThan, 'olderThan')
  if (age < KEY_MEMORY_MS) {
    const memory = formatDuration(KEY_MEMORY_MS)
    throw new Error(`olderThan is "${olderThan}", but a replay counts on keys being kept for ${memory}. Lengthen it.`)
  }
  let pruned = 0
  while (true) {
    const deleted = (await pool.query(DELETE_SOME, [age])).rowCount ?? 0
    pruned += deleted
    if (deleted < KEYS_AT_ONCE) return pruned
  }
}
