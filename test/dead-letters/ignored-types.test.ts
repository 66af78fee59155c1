import { RejectedError, route } from 'sqs-reprieve'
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
