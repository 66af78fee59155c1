// Writes what a release stores for the features that came with 0.2.0. Run it as you would record.ts, and after it.
import '../offline.ts'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { save, snapshot } from './account.ts'
import { BLOCKED, biggerShop, HELD, PARKED } from './bigger-shop.ts'
import { biggerStatefulResources } from './bigger-stacks.ts'
import { event } from './shop.ts'

// Stack frames would name the folders of this machine.
Error.stackTraceLimit = 0

const folder = process.argv[2]
const { consumers, watched } = biggerShop({ isBroken: true })
const { cloud, world } = await startCloudAndWorld({ consumers, watched, startAt: Date.UTC(2027, 0, 1) })
const { orders, shipments, refunds, accounts, devices, payments } = cloud.consumers
const { billing } = cloud.watched

const attributes = { tenant: { DataType: 'String', StringValue: 'acme' } }
const ids = {}
const send = async (to, name, fields, options) => {
  ids[name] = await to.send(event(name, fields), { attributes, ...options })
}
const replay = (names, fields) =>
  cloud.operate({ action: 'replay', ids: names.map((name) => ids[name]), waitSeconds: 0, ...fields })

await send(payments, 'paid', { version: 5 })
await send(orders, 'erased', { fails: 'rejected' })
await send(accounts, 'head', { fails: 'rejected' }, { groupId: 'account-1' })
for (const name of BLOCKED) await send(accounts, name, {}, { groupId: 'account-1' })
await send(billing, 'watched-open', { fails: 'bug' })
await send(billing, 'watched-sent', { fails: 'bug' })
await send(billing, 'watched-returning', { fails: 'always' })
await cloud.settle()
await cloud.operate({ action: 'erase', where: { subject: 'about-erased' }, reason: 'Request 40', by: 'privacy' })
await replay(['watched-sent'], { patch: [{ op: 'remove', path: '/fails' }], runId: 'sent' })
await cloud.advance('10m')

await cloud.operate({ action: 'pause', consumer: 'refunds', for: '2h', reason: 'A migration' })
await send(refunds, 'paused')

for (const name of PARKED) await send(shipments, name, { fails: 'down' })
for (const name of HELD) await send(devices, name, { fails: 'down' }, { groupId: name })
await send(devices, 'behind-held', {}, { groupId: HELD[0] })
await cloud.advance('5m')

// The work queues keep these, since no time passes after them.
await cloud.operate({ action: 'retry', ids: [ids[PARKED[0]]], waitSeconds: 0 })
await replay(['watched-returning'], { runId: 'returning' })

const registered = (await cloud.operate({ action: 'consumers' })).consumers.map(({ mappingId }) => mappingId)
const disabledMappings = registered.filter((id) => !world.lambda.mappings.isEnabled(id))
save(folder, 'bigger-stored.json', { ids, ...(await snapshot({ cloud, world })), disabledMappings })
save(folder, 'bigger-resources.json', biggerStatefulResources())
await cloud.stop()
