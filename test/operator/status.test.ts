import { describe, expect, test } from 'vitest'
import { AwsError } from '../../lib/aws/transport.ts'
import { idsUpTo, openShop } from './shop.ts'

const denying = (denied) => (request, send) =>
  request.service === denied ? Promise.reject(new AwsError(request, 'AccessDenied', 'Access denied', 403)) : send()

describe('status', () => {
  test.each(['sqs', 's3'])('leads with what it cannot read when %s is denied', async (service) => {
    const shop = await openShop()
    expect(await shop.ask({})).toMatchObject({ allClear: true, unreadable: [] })
    await shop.kill(idsUpTo(4))

    const first = await shop.ask({}, denying(service))
    expect(first.summary).toMatch(/^The dead letters of orders cannot be collected \(.*Access denied\)\./)
    expect(first.summary).toContain(first.unreadable[0])
    // The messages are now in flight, so nothing fails, and nothing is collected.
    const second = await shop.ask({}, denying(service))
    for (const { allClear, summary } of [first, second]) {
      expect(allClear).toBe(false)
      expect(summary).not.toContain('No open letters.')
    }
  })
})

describe('the letters of a consumer that has been removed', () => {
  async function withoutStock(through?) {
    const shop = await openShop({ others: ['stock'] })
    const ids = await shop.kill(['s-1', 's-2'], {}, shop.consumers.stock)
    await shop.ask({}, through)
    shop.world.ssm.operations.DeleteParameter({ Name: '/reprieve/local/consumers/stock' })
    return { shop, ids }
  }

  test('are counted, listed, shown and discarded', async () => {
    const { shop, ids } = await withoutStock()
    const status = await shop.ask({})
    expect(status.summary).toMatch(/^2 open letters/)
    expect(status.consumers[1]).toMatchObject({ name: 'stock', removed: true, letters: { open: 2 } })
    expect(await shop.list({ consumer: 'stock' })).toHaveLength(2)
    expect((await shop.show(ids[0])).body).toBe('{"id":"s-1"}')
    expect((await shop.ask({ action: 'deaths' })).buckets.at(-1).deaths).toEqual({ rejected: 2 })

    const run = await shop.ask({ action: 'discard', where: { consumer: 'stock' }, reason: 'retired' })
    expect(run).toMatchObject({ state: 'finished', taken: 2 })
    expect((await shop.ask({})).consumers.map(({ name }) => name)).toEqual(['orders'])
    expect(await shop.list({ status: 'discarded' })).toHaveLength(2)
  })

  test('do not take its blocked messages out of sight when they are discarded', async () => {
    const shop = await openShop({ others: ['stock'], fifo: true, whenDead: 'block' })
    const [id] = await shop.kill(['s-1', 's-2', 's-3'], { groupId: 'g' }, shop.consumers.stock)
    await shop.ask({})
    shop.world.ssm.operations.DeleteParameter({ Name: '/reprieve/local/consumers/stock' })
    await shop.ask({ action: 'discard', ids: [id], reason: 'retired' })
    expect(await shop.ask({})).toMatchObject({ allClear: false, consumers: [{}, { name: 'stock', blocked: 2 }] })
    await shop.ask({ action: 'discard', where: { status: 'blocked' }, reason: 'retired' })
    expect(await shop.ask({})).toMatchObject({ allClear: true, consumers: [{ name: 'orders' }] })
  })

  test('are found in a table that the first release wrote, which has no list of names', async () => {
    const { shop } = await withoutStock((request, send) =>
      request.input.Item?.pk.S.startsWith(':names#') ? {} : send(),
    )
    expect(await shop.list()).toHaveLength(2)
  })
})

test('a sweep that runs out of time is followed by another, until the DLQs are empty', async () => {
  const shop = await openShop()
  await shop.kill(idsUpTo(120))
  let late = 0
  const slowly = (request, send) => {
    if (request.operation === 'DeleteMessageBatch') late = 8 * 60_000
    return send()
  }

  const { intake } = await shop.ask({ action: 'sweep' }, slowly, { late: () => late })
  expect(intake.left).toBeGreaterThan(0)
  await shop.advance('3m')
  expect((await shop.ask({})).intake.collected).toBe(0)
  expect(await shop.counts()).toMatchObject({ open: 120 })
})
