import { LockedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { openShop } from './shop.ts'

const pause = async (shop, consumer = 'orders') => (await shop.ask({ action: 'pause', consumer, for: '2h' })).paused

async function withRetry(wait) {
  const shop = await openShop({ others: ['stock'], policy: { locked: { wait } } })
  shop.fault = () => new LockedError()
  const id = await shop.orders.send({ id: 'o-1' })
  await shop.advance('1s')
  return { shop: shop.mend(), id }
}

test('a replay to a paused consumer says that it waits for the pause, until that is over', async () => {
  const shop = await openShop()
  const [id] = await shop.kill(['o-1'])
  const { until } = await pause(shop.mend())
  const { runId, ...run } = await shop.ask({ action: 'replay', ids: [id] })
  expect(run.summary).toContain(`orders is paused until ${until}. Its messages wait`)
  expect(run.paused).toEqual([{ consumer: 'orders', until }])
  expect(await shop.show(id)).toMatchObject({ status: 'replaying', paused: { until } })

  await shop.settle()
  await pause(shop)
  expect(await shop.ask({ action: 'progress', runId })).not.toHaveProperty('paused')
  expect(await shop.show(id)).not.toHaveProperty('paused')
})

test('a retry says so too, but only of the pauses that hold its own messages up', async () => {
  const { shop, id } = await withRetry('30m')
  const { until } = await pause(shop)
  await pause(shop, 'stock')
  const { runId, paused } = await shop.ask({ action: 'retry', all: true })
  expect(paused).toEqual([{ consumer: 'orders', until }])
  expect(await shop.show(id)).toMatchObject({ status: 'retrying', paused: { until } })

  await shop.settle()
  await pause(shop)
  expect(await shop.ask({ action: 'progress', runId })).not.toHaveProperty('paused')
})

test('giving up on a held message takes effect no sooner than the pause ends', async () => {
  const { shop, id } = await withRetry('50s')
  const { until } = await pause(shop)
  expect((await shop.ask({ action: 'give-up', ids: [id] })).held).toEqual({ count: 1, until })
})
