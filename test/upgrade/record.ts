// Writes what a release stores. Copy test/upgrade into a checkout of that release, and there run
// npx tsx test/upgrade/record.ts <folder>
import '../offline.ts'
import pg from 'pg'
import { INBOX_SCHEMA } from 'sqs-reprieve/postgres'
import { pgliteDatabase } from '../../functions/product-listing/local-database.ts'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { save, snapshot, snapshotInbox } from './account.ts'
import { event, inEventBridge, shop } from './shop.ts'
import { statefulResources } from './stacks.ts'

// Stack frames would name the folders of this machine.
Error.stackTraceLimit = 0

const folder = process.argv[2]
const database = await pgliteDatabase()
const pool = new pg.Pool({ connectionString: database.url, max: 1 })
await pool.query(INBOX_SCHEMA)
const { consumers } = shop(pool, { isBroken: true })
const { cloud, world } = await startCloudAndWorld({ consumers, startAt: Date.UTC(2027, 0, 1) })
const { orders, invoices, emails, accounts, stock } = cloud.consumers

const attributes = {
  tenant: { DataType: 'String', StringValue: 'acme' },
  signature: { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255, 7) },
}
const ids = {}
const send = async (to, name, fields, options) => {
  ids[name] = await to.send(event(name, fields), options)
}

for (const to of [orders, emails, stock]) await to.send(event('finished', { version: 5 }))
await invoices.send(inEventBridge(event('finished')))
await send(orders, 'open', { fails: 'rejected' }, { attributes })
await send(orders, 'discarded', { fails: 'rejected' })
await send(orders, 'resolved', { version: 'one' })
await send(orders, 'edited', { version: 'one', fails: 'rejected' })
await send(orders, 'replaying', { fails: 'rejected' })
await send(emails, 'halfway', { fails: 'bug' })
await send(accounts, 'fifo', { fails: 'rejected' }, { groupId: 'account-1' })
await send(stock, 'inbox', { fails: 'rejected' })
ids.enveloped = await invoices.send(inEventBridge(event('enveloped', { version: 'one' })))
const inRun = ['first-of-run', 'second-of-run']
for (const name of inRun) await send(emails, name, { fails: 'rejected' })
await cloud.settle()

const patch = [{ op: 'replace', path: '/version', value: 1 }]
await cloud.operate({ action: 'discard', ids: [ids.discarded], reason: 'A test order', by: 'on-call' })
await cloud.operate({ action: 'replay', ids: [ids.resolved, ids.edited], patch, runId: 'finished-run' })
await cloud.settle()
await cloud.operate({})

await send(orders, 'scheduled', { fails: 'locked' }, { attributes })
await cloud.advance('1s')
await cloud.operate({
  action: 'replay',
  ids: inRun.map((name) => ids[name]),
  rate: 0.02,
  runId: 'running',
  waitSeconds: 0,
})
// The DLQ keeps this one, since nothing may collect it.
cloud.inject({
  kind: 'deny',
  when: ({ by, operation }) => by === cloud.replayFunction && operation === 'ReceiveMessage',
})
await send(orders, 'uncollected', { fails: 'rejected' }, { attributes })
await cloud.advance('1s')
await cloud.operate({ action: 'replay', ids: [ids.replaying], waitSeconds: 0 })

const inbox = await snapshotInbox(pool, INBOX_SCHEMA)
save(folder, 'stored.json', { ids, ...(await snapshot({ cloud, world })), inbox })
save(folder, 'resources.json', statefulResources())
await cloud.stop()
await pool.end().then(database.stop)
