import { LockedError, RejectedError, route } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { idsUpTo, openShop, schema } from './shop.ts'

test('a letter whose type is now ignored stays open, and runs once its route is back', async () => {
  const handled = []
  let [routeName, isBroken] = ['order.placed', true]
  const handle = ({ id }) => {
    if (isBroken) throw new RejectedError('No such product')
    handled.push(id)
  }
  const shop = await openShop({
    schema: undefined,
    handle: undefined,
    type: () => routeName,
    routes: { 'order.placed': route({ schema, handle }) },
    otherwise: 'ignore',
    // Neither the policy nor a fallback may end a letter that the handler has not seen.
    policy: { invalid: { fallback: () => 'done' } },
  })
  await shop.kill(idsUpTo(3))
  ;[routeName, isBroken] = ['order.renamed', false]

  const { letters } = await shop.ask({ action: 'replay', all: true, dryRun: true })
  expect(letters).toMatchObject(
    Array(3).fill({ outcome: 'invalid', reason: expect.stringContaining('no route for the type "order.renamed"') }),
  )
  await shop.ask({ action: 'replay', all: true })
  await shop.settle()
  expect(await shop.counts()).toMatchObject({ open: 3, resolved: 0 })

  routeName = 'order.placed'
  await shop.ask({ action: 'replay', all: true })
  await shop.settle()
  expect(handled.sort()).toEqual(idsUpTo(3))
})

/** A versioned consumer whose route is found only for the ids in `routed`. */
async function shopWithRoute(routed, handle) {
  return openShop({
    schema: undefined,
    handle: undefined,
    type: ({ id }) => (routed.has(id) ? 'order.placed' : 'order.renamed'),
    subject: () => 'order',
    version: ({ quantity }) => quantity,
    routes: { 'order.placed': route({ schema, handle }) },
    otherwise: 'ignore',
  })
}

test('a message that loses its route between two attempts becomes a letter', async () => {
  const routed = new Set(['a'])
  const shop = await shopWithRoute(routed, () => {
    routed.clear()
    throw new LockedError()
  })
  await shop.kill(['a'])
  expect(await shop.list()).toMatchObject([{ error: expect.stringContaining('NO_ROUTE') }])
})

test('a newer version that is ignored after an unrecorded start holds back no older one', async () => {
  const routed = new Set(['newer', 'older'])
  const handled = []
  const shop = await shopWithRoute(routed, ({ id }) => {
    if (id === 'older') return handled.push(id)
    routed.delete(id)
    shop.inject({ kind: 'deny', when: ({ operation }) => operation === 'PutItem', times: 2 })
    throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' })
  })
  await shop.kill([{ id: 'newer', quantity: 2 }])
  await shop.kill([{ id: 'older', quantity: 1 }])
  expect(handled).toEqual(['older'])
})
