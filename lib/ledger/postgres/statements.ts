import { createHash } from '../../message/hash.ts'
import type { ClaimRequest, Version } from '../ledger.ts'
import { REFUSE_COMMIT } from './nesting.ts'
import type { Records } from './records.ts'
import { IS_MIGRATED } from './schema.ts'

/** SQL expressions, by the name of their column. */
type Columns = Record<string, string | undefined>

/** Holds the key of a handler that is not repeatable, from one transaction to the next. */
interface Lease {
  owner: string
  leaseUntil: number
  startedBy?: string
}

/**
 * PostgreSQL runs a cursor WITH HOLD at COMMIT, and this one fails, so the transaction cannot commit until we close it.
 * Closing it fails in turn if the handler has ended the transaction, or a statement has aborted it. COMMIT alone would
 * report no error in either case.
 */
export const SEAL = `DECLARE reprieve_seal CURSOR WITH HOLD FOR ${REFUSE_COMMIT}`
export const UNSEAL = 'CLOSE reprieve_seal'

/** Sets timeouts, in milliseconds, for this transaction. A shorter one of the team's own stays. */
export function timeoutsStatement(timeouts: Record<string, number>): string {
  const settings = Object.entries(timeouts).map(([name, milliseconds]) => {
    const theirs = `nullif(extract(epoch FROM current_setting('${name}')::interval) * 1000, 0)`
    return `set_config('${name}', least(${theirs}, ${Math.max(1, milliseconds)})::integer::text, true)`
  })
  return `SELECT ${settings.join(', ')}`
}

/**
 * The SQL for one claim. Values are quoted, not bound, because only then can several statements share a round trip.
 * Answers are text, which the team's type parsers leave alone.
 */
export function statementsFor(request: ClaimRequest, quote: (text: string) => string) {
  const { guard } = request
  const literal = (value?: string | Version) => {
    // A large double prints as a nearby number, which may be greater than itself.
    const exact = typeof value === 'number' && Number.isInteger(value) ? BigInt(value) : value
    return exact === undefined || exact === null ? 'NULL' : quote(`${exact}`)
  }
  const [consumer, key, ticket] = [request.consumer, request.key, request.ticket].map(literal)
  const [subject, version, sentAt] = [guard?.subject, guard?.version, guard?.sentAt].map(literal)
  const thisKey = `consumer = ${consumer} AND key = ${key}`
  const thisSubject = `consumer = ${consumer} AND subject = ${subject}`

  const locks = [['key', request.key], ...(guard ? [['subject', guard.subject]] : [])].map(
    (name) => `pg_try_advisory_xact_lock('${lockId([request.consumer, ...name])}'::bigint)`,
  )

  function setKey(columns: Columns): string {
    return upsert('keys', { consumer, key }, { ...columns, updated_at: 'now()' })
  }

  /** `unless` is a condition that skips the write. A fallback's finish needs one, because it holds no lock. */
  function setSubject(columns: Columns, unless = 'false'): string[] {
    return guard ? [`${upsert('subjects', { consumer, subject }, columns)} WHERE (${unless}) IS NOT TRUE`] : []
  }

  return {
    lock: `SELECT (${locks.join(' AND ')})::text AS locked`,

    /** A statement of its own, so that it sees what the last holder of the locks committed. */
    read: `SELECT
      (SELECT max(format) FROM reprieve.formats)::text AS format,
      ${IS_MIGRATED}::text AS migrated,
      (SELECT to_json(keys) FROM reprieve.keys WHERE ${thisKey})::text AS key,
      (SELECT to_jsonb(subjects) || jsonb_build_object('applied', applied::text, 'started', started::text)
       FROM reprieve.subjects WHERE ${thisSubject})::text AS subject`,

    finish({ isMigrated }: Records): string[] {
      const content = { event_hash: literal(request.eventHash), event_type: literal(request.eventType) }
      return [
        setKey({ done: 'true', hash: literal(request.hash), lease_until: 'NULL', ...(isMigrated && content) }),
        ...setSubject(
          { applied: version, ...(isMigrated && { applied_sent_at: sentAt }) },
          'known.applied > excluded.applied',
        ),
      ]
    },

    /** A handler that is not repeatable has effects that no rollback undoes, so its version counts as started. */
    spendTicket(found: Records, { owner, leaseUntil, startedBy }: Lease): string[] {
      const spent = [...(found.key.spent ?? []), request.ticket].map(literal)
      return [
        setKey({ spent: `ARRAY[${spent}]`, owner: quote(owner), lease_until: `${leaseUntil}` }),
        ...setSubject({ started: version, ...(found.isMigrated && { started_by: literal(startedBy) }) }),
      ]
    },

    /** Unless the handler is in doubt, this also undoes `spendTicket`. */
    endLease(found: Records, { owner, startedBy }: Lease, inDoubt: boolean): string[] {
      const returnTicket = inDoubt ? '' : `, spent = array_remove(spent, ${ticket})`
      const end = `UPDATE reprieve.keys SET lease_until = NULL${returnTicket} WHERE ${thisKey} AND owner = ${quote(owner)}`
      const restore = `UPDATE reprieve.subjects
        SET started = ${literal(found.subject.started)}, started_by = ${literal(found.subject.startedBy ?? startedBy)}
        WHERE ${thisSubject} AND started = ${version} AND started_by = ${literal(startedBy)}`
      return guard && found.isMigrated && !inDoubt ? [end, restore] : [end]
    },

    /** The replay's name goes into the keys, under a prefix that no key has, so that a retry does not rewind again. */
    rewind: ({ isMigrated }: Records) => `
      WITH first_time AS (
        INSERT INTO reprieve.keys (consumer, key) VALUES (${consumer}, ${quote(`sha256:rewind:${request.rewind}`)})
        ON CONFLICT DO NOTHING RETURNING 1)
      UPDATE reprieve.subjects
      SET applied = CASE WHEN applied > ${version} THEN ${version} ELSE applied END,
        started = CASE WHEN started > ${version} THEN NULL ELSE started END
        ${isMigrated ? `, applied_sent_at = CASE WHEN applied > ${version} THEN ${sentAt} ELSE applied_sent_at END` : ''}
      WHERE ${thisSubject} AND EXISTS (SELECT FROM first_time)`,
  }
}

function upsert(table: string, primaryKey: Columns, columns: Columns): string {
  const row = { ...primaryKey, ...columns }
  const updates = Object.keys(columns).map((name) => `${name} = excluded.${name}`)
  return `INSERT INTO reprieve.${table} AS known (${Object.keys(row)}) VALUES (${Object.values(row)})
    ON CONFLICT (${Object.keys(primaryKey)}) DO UPDATE SET ${updates}`
}

/** Two names that share an id only make each other wait. */
function lockId(name: string[]): bigint {
  return createHash('sha256')
    .update(JSON.stringify(['reprieve', ...name]))
    .digest()
    .readBigInt64BE()
}
