import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import { sql } from 'drizzle-orm'
import { drizzle } from 'drizzle-orm/node-postgres'
import pg from 'pg'
import { ConflictError, consumer } from 'sqs-reprieve'
import { INBOX_SCHEMA, postgresInbox } from 'sqs-reprieve/postgres'
import { startLocal } from 'sqs-reprieve/testing'
import { afterAll, beforeEach, expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { causesOf, outcomesOf } from '../functions/outcomes.ts'
import { scratchDatabase } from './scratch-database.ts'

const database = await scratchDatabase()
const pool = new pg.Pool({ connectionString: database.url })

beforeEach(() => pool.query(`${INBOX_SCHEMA} DROP TABLE IF EXISTS effects; CREATE TABLE effects (n int)`))
afterAll(() => pool.end().then(database.stop))

const write = (client, n) => client.query('INSERT INTO effects VALUES ($1)', [n])
const effects = async () => (await pool.query('SELECT n FROM effects ORDER BY n')).rows.map(({ n }) => n)

async function start(options, numbers, settings = {}) {
  const handler = consumer({ schema: z.int(), key: (n) => n, ledger: postgresInbox(pool), ...options })
  const local = await startLocal(handler, { name: randomUUID(), ...settings })
  onTestFinished(() => local.stop())
  for (const n of numbers) await local.send(n)
  return local
}

test("a message that writes and then fails leaves its evidence, its batch-mates' writes, and none of its own", async () => {
  async function handle(n, { tx }) {
    await drizzle(tx).execute(sql`INSERT INTO effects VALUES (${n})`)
    await tx.query('SELECT 1 / $1', [n])
  }
  const local = await start({ handle }, [1, 0, 2])
  await local.settle()

  expect(await effects()).toEqual([1, 2])
  expect(await causesOf(local)).toMatchObject([{ attempts: 3, error: { code: '22012' } }])
})

test('a handler that rolls back and writes again commits nothing, and the letter names the rule', async () => {
  async function handle(n, { tx }) {
    await tx.query('SELECT 1 / 0').catch(() => tx.query('ROLLBACK'))
    await write(tx, n)
  }
  const local = await start({ handle }, [1])
  await local.settle()

  expect(await effects()).toEqual([])
  expect(await causesOf(local)).toMatchObject([{ error: { name: 'TransactionEnded' } }])
})

test('a full batch of fallbacks can use the pool', async () => {
  const numbers = Array.from({ length: 10 }, (_, n) => n)
  const handle = () => Promise.reject(new ConflictError())
  const fallback = (n) => write(pool, n).then(() => 'done')
  const local = await start({ handle, policy: { conflict: { fallback } } }, [...numbers, 0])
  await local.settle()

  expect(outcomesOf(local)).toEqual([...Array(10).fill('done'), 'duplicate'])
  expect(await effects()).toEqual(numbers)
})

test('without its tables the inbox names the fix, spends no attempt, and resumes by itself', async () => {
  await pool.query('DROP SCHEMA reprieve CASCADE')
  const local = await start({ handle: (_, { tx, attempt }) => write(tx, attempt) }, [7])
  await local.advance('10m')
  expect(local.logs()[0].line).toMatchObject({ status: 'postponed', error: expect.stringContaining('INBOX_SCHEMA') })

  await pool.query(INBOX_SCHEMA)
  await local.settle()
  expect(await effects()).toEqual([1])
})

test('a handler that is not repeatable and outlives its transaction does not run again', async () => {
  let runs = 0
  async function handle(n, { tx, signal }) {
    runs++
    await once(signal, 'abort')
    await setTimeout(80)
    await write(tx, n)
  }
  const local = await start({ handle, repeatable: false }, [1], { timeoutSeconds: 2 })
  await local.settle()

  expect([runs, await effects()]).toEqual([1, []])
  expect(await causesOf(local)).toMatchObject([{ why: 'not-repeatable' }])
})
