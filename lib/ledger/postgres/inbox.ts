import type { Pool, PoolClient } from 'pg'
import { type Duration, millisecondsOf } from '../../duration.ts'
import { refuseUnknownKeys } from '../../spelling.ts'
import type { Claim, ClaimContext, ClaimRequest, Ledger, Refusal } from '../ledger.ts'
import { checkOut, ignore } from './connection.ts'
import { explained, WHEN_COMMITTING, WHEN_READING } from './explain.ts'
import { recordsOf, refusalOf } from './records.ts'
import { limit, SEAL, type Statements, statementsFor, UNSEAL } from './statements.ts'

export interface InboxOptions {
  /**
   * How long a statement on `tx` waits for a lock before it fails as `locked`.
   * @default '2s', which leaves PostgreSQL its second to find a deadlock
   */
  lockTimeout?: Duration
}

/** A ledger in the handler's own transaction, passed as `tx`: the key and the writes commit together or not at all. */
export function postgresInbox(pool: Pool, options: InboxOptions = {}): Ledger<PoolClient> {
  if (typeof pool?.connect !== 'function' || 'escapeLiteral' in pool) {
    throw new Error('postgresInbox() needs a pool, to give each message its own transaction. Pass new pg.Pool(…).')
  }
  refuseUnknownKeys(options, ['lockTimeout'], 'postgresInbox()')
  const lockTimeoutMs = millisecondsOf(options.lockTimeout ?? '2s', 'lockTimeout')
  // Connections often die while a function is frozen between invocations.
  if (pool.listenerCount('error') === 0) pool.on('error', ignore)

  return {
    atomic: true,
    claim: (request, context) => claim(pool, request, context, lockTimeoutMs),
    async peek(request, context) {
      return refusalOf(request, recordsOf(await apart(pool, request, context, ({ read }) => [read])))
    },
  }
}

async function claim(
  pool: Pool,
  request: ClaimRequest,
  context: ClaimContext,
  lockTimeoutMs: number,
): Promise<Claim<PoolClient> | Refusal> {
  const { aws, leaseUntil, timeLeft } = context
  const connection = await checkOut(pool, context)
  const sql = statementsFor(request, connection.quote)
  const owner = aws.host.uuid()
  let mayHaveSpent = false
  let rolledBack = false

  async function begin(asked: ClaimRequest): Promise<Refusal | undefined> {
    const timeouts = limit({
      lock_timeout: Math.min(lockTimeoutMs, timeLeft() / 2),
      statement_timeout: timeLeft(),
      // A function that is frozen or cut off closes no socket, and would keep its locks.
      idle_in_transaction_session_timeout: leaseUntil - aws.host.now(),
    })
    const answer = await connection.run('BEGIN', timeouts, sql.lock, sql.read, SEAL)
    const records = recordsOf(answer)
    const isLeased = records.key.owner !== owner && Number(records.key.lease_until) > aws.host.now()
    return answer.locked !== 'true' || isLeased ? { refused: 'busy' } : refusalOf(asked, records)
  }

  async function take(): Promise<Refusal | undefined> {
    const refusal = await begin(request)
    if (refusal || request.ticket === undefined) return refusal
    // "May have run" has to outlive a rollback. Committing it frees the locks, so a lease holds the key meanwhile.
    mayHaveSpent = true
    await connection.run(UNSEAL, ...sql.spendTicket(owner, leaseUntil), 'COMMIT')
    return begin({ ...request, ticket: undefined })
  }

  // The connection goes back too: a fallback that uses the pool would otherwise wait for its own message.
  function rollBack(): Promise<void> {
    rolledBack = true
    return connection.rollBack()
  }

  async function release({ nothingHappened }: { nothingHappened: boolean }): Promise<void> {
    await rollBack()
    if (mayHaveSpent) await apart(pool, request, context, ({ endLease }) => [endLease(owner, nothingHappened)])
  }

  async function finish(): Promise<void> {
    if (rolledBack) return void (await apart(pool, request, context, (statements) => statements.finish))
    await connection.end(UNSEAL, ...sql.finish, 'COMMIT').catch((error) => {
      throw explained(error, WHEN_COMMITTING)
    })
  }

  const refusal = await take().catch(async (outage) => {
    // The ticket may have been spent without an answer. If this fails too, the message ends as "may have run".
    await release({ nothingHappened: true }).catch(ignore)
    throw explained(outage, WHEN_READING)
  })
  if (refusal) await release({ nothingHappened: true })
  return refusal ?? { tx: connection.tx, finish, rollBack, release, abandon: connection.destroy }
}

/** Runs statements in a transaction of their own. */
async function apart(pool: Pool, request: ClaimRequest, context: ClaimContext, pick: (sql: Statements) => string[]) {
  const connection = await checkOut(pool, context)
  try {
    return await connection.end(...pick(statementsFor(request, connection.quote)))
  } catch (error) {
    connection.destroy()
    throw explained(error, WHEN_READING)
  }
}
