import { ConflictError, LockedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { idsUpTo, openShop } from './shop.ts'

const named = (name, error) => Object.assign(error, { name, stack: undefined })

test.each([
  ['a plain error', () => new Error('Taken')],
  ['a declared error with no stack', () => new ConflictError('Taken')],
])('%s that is named KeyConflict replays without force', async (_kind, errorOf) => {
  const shop = await openShop()
  shop.fault = () => named('KeyConflict', errorOf())
  const [id] = await shop.kill(['o-1'])

  expect((await shop.show(id)).needsForce).toBeUndefined()
  await shop.mend().ask({ action: 'replay', all: true })
  await shop.settle()
  expect(shop.done()).toEqual(['o-1'])
})

test('a replay stops itself when the handler keeps throwing an error named GroupBlocked', async () => {
  const shop = await openShop({ policy: { locked: { attempts: 1 } } })
  shop.fault = () => named('GroupBlocked', new LockedError('The group is being edited'))
  await shop.kill(idsUpTo(80))

  const { runId } = await shop.ask({ action: 'replay', all: true })
  await shop.settle()
  expect(await shop.ask({ action: 'progress', runId })).toMatchObject({ state: 'stopped' })
})

test('a key conflict needs force, also if its cause was stored with no reason', async () => {
  const shop = await openShop({ key: (event) => event.id })
  await shop.mend().kill([{ id: 'o-1', quantity: 1 }])
  const [id] = await shop.kill([{ id: 'o-1', quantity: 2 }])
  expect(await shop.show(id)).toMatchObject({ cause: { reason: 'key-conflict' }, needsForce: expect.any(String) })

  const { table: TableName } = shop.orders.settings
  const call = (operation, input) => shop.world.send({ service: 'dynamodb', operation, input: { TableName, ...input } })
  const { Item } = await call('GetItem', { Key: { pk: { S: `orders#message#${id}` } } })
  const row = JSON.parse(Item.row.S)
  delete row.cause.reason
  await call('PutItem', { Item: { ...Item, row: { S: JSON.stringify(row) } } })
  expect(await shop.ask({ action: 'replay', ids: [id] })).toMatchObject({ leftBecause: { 'needs-force': 1 } })
})
