import pg from 'pg'
import { afterAll } from 'vitest'
import { pgliteDatabase } from '../../functions/product-listing/local-database.ts'
import { INBOX_SCHEMA, postgresInbox } from '../../lib/ledger/postgres/index.ts'
import { claimant, ledgerContract } from './contract.ts'
import { inboxContract } from './inbox-contract.ts'

const database = await pgliteDatabase()
const pool = new pg.Pool({ connectionString: database.url, max: 1 })
const inbox = postgresInbox(pool)
await pool.query(INBOX_SCHEMA)

afterAll(() => pool.end().then(database.stop))

const asker = claimant(() => inbox)
ledgerContract(asker, { exclusive: false })
inboxContract(asker, () => pool)
