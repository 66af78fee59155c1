import { describe, expect, test } from 'vitest'
import { idsUpTo, openShop } from './shop.ts'

const STOCK = '/reprieve/local/consumers/stock'

const published = (shop, metric) => shop.logs().flatMap(({ line }) => line[metric] ?? [])
const isOfJournal = ({ input }) => JSON.stringify(input).includes(':journal#')
const throttleSsm = (shop, more?) =>
  shop.inject({ kind: 'throttle', when: ({ service }) => service === 'ssm', ...more })

describe('letters that have left the DLQ ring the alarm', () => {
  test.each([
    ['sweep', 'counting', isOfJournal],
    ['sweep', 'every query', ({ operation }) => operation === 'Query'],
    ['status', 'counting', isOfJournal],
  ])('when %s collects them, and %s fails', async (action, _what, when) => {
    const shop = await openShop({ others: ['stock'] })
    await shop.ask({})
    await shop.kill(idsUpTo(3))
    shop.inject({ kind: 'deny', when })
    await expect(shop.operate({ action })).rejects.toThrow('An injected fault')
    expect(shop.orders.depths().deadLetterQueue).toBe(0)
    const ringing = shop.logs().filter(({ line }) => line.UnsettledLetters > 0)
    expect(ringing).toMatchObject([{ line: { Consumer: 'orders' } }])
  })
})

test('letters that were on their way to a consumer when it was removed are open again after the next sweep', async () => {
  const shop = await openShop({ others: ['stock'] })
  const ids = await shop.kill(['s-1', 's-2'], {}, shop.consumers.stock)
  shop.world.lambda.operations.UpdateEventSourceMapping({ UUID: 'stock-mapping', Enabled: false })
  const { runId } = await shop.ask({ action: 'replay', ids })
  shop.world.ssm.operations.DeleteParameter({ Name: STOCK })

  expect(await shop.ask({ action: 'sweep' })).toMatchObject({ reopened: 2 })
  expect((await shop.show(ids[0])).history.at(-1)).toMatchObject({ reason: expect.stringContaining('removed') })
  expect((await shop.ask({ action: 'progress', runId })).receipt).toMatchObject({ lost: 2, waiting: 0 })
  shop.mend()
  await shop.ask({ action: 'replay', ids, to: 'orders' })
  await shop.settle()
  expect(shop.done().sort()).toEqual(['s-1', 's-2'])
})

describe('while SSM throttles', () => {
  test('a request outlasts a short burst', async () => {
    const shop = await openShop()
    throttleSsm(shop, { times: 6 })
    expect(await shop.operate({})).toMatchObject({ allClear: true })
  })

  test('letters can still be replayed, and nothing is called all clear or exact', async () => {
    const shop = await openShop()
    await shop.operate({ action: 'tick' })
    throttleSsm(shop)
    const ids = await shop.kill(idsUpTo(2))
    shop.mend()
    await shop.operate({ action: 'replay', ids })
    await shop.settle()
    expect(shop.done()).toHaveLength(2)
    expect(await shop.operate({ action: 'tick' })).toEqual({ incidents: 0 })
    expect(await shop.operate({})).toMatchObject({ allClear: false, summary: expect.stringContaining('ssm') })
    expect(await shop.operate({ action: 'count' })).toMatchObject({ count: 0, exact: false })
  })

  test('a grant whose scope cannot be read allows nothing, even if it was read before', async () => {
    const shop = await openShop()
    const { operate } = shop.grant('read')
    await operate({})
    throttleSsm(shop)
    await expect(operate({})).rejects.toThrow('GetParametersByPath')
  })

  test('a consumer that is missing from the last good registry is not cleaned up after as removed', async () => {
    const shop = await openShop({ others: ['stock'] })
    const { GetParameter, DeleteParameter, PutParameter } = shop.world.ssm.operations
    const { Parameter } = GetParameter({ Name: STOCK })
    const ids = await shop.kill(['s-1'], {}, shop.consumers.stock)
    shop.world.lambda.operations.UpdateEventSourceMapping({ UUID: 'stock-mapping', Enabled: false })
    await shop.ask({ action: 'replay', ids })
    DeleteParameter({ Name: STOCK })
    await shop.ask({})
    PutParameter(Parameter)

    throttleSsm(shop)
    await expect(shop.operate({ action: 'sweep' })).rejects.toThrow('The sweep did not finish')
    expect(await shop.list({ status: 'replaying' })).toHaveLength(1)
  })
})

describe('a tick that Lambda kept waiting', () => {
  const tickFrom = (shop, secondsAgo) => ({
    action: 'tick',
    scheduledAt: new Date(shop.now() - secondsAgo * 1000).toISOString().replace('.000', ''),
  })

  test('is dropped without a request to AWS, once later ones are due', async () => {
    const shop = await openShop()
    expect(await shop.ask(tickFrom(shop, 180))).toEqual({ dropped: true })
    expect(shop.asked).toEqual([])
  })

  test('runs if it is only as late as Scheduler may be', async () => {
    const shop = await openShop()
    await shop.operate(tickFrom(shop, 70))
    expect(published(shop, 'Ticks')).toEqual([1])
  })
})
