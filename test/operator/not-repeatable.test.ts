import { expect, test } from 'vitest'
import { openShop } from './shop.ts'

/** Its handler charges, and then fails until it is mended. `calls` counts the charges. */
async function tillAfterOneCharge(options = {}) {
  const shop = await openShop({ repeatable: false, ...options })
  shop.fault = () => new Error('The receipt could not be printed')
  const [id] = await shop.kill(['o-1'])
  return { shop: shop.mend(), id }
}

test('a letter whose handler may have had its effect needs force in a replay by filter', async () => {
  const { shop, id } = await tillAfterOneCharge()
  const { group } = await shop.show(id)
  for (const selection of [{ where: { group } }, { all: true }]) {
    expect((await shop.ask({ action: 'replay', ...selection, dryRun: true })).letters).toMatchObject([
      { outcome: 'needs-force', reason: expect.stringContaining('may have had its effect') },
    ])
    expect(await shop.ask({ action: 'replay', ...selection })).toMatchObject({ leftBecause: { 'needs-force': 1 } })
  }
  await shop.settle()
  expect(shop.calls).toBe(1)

  await shop.ask({ action: 'replay', all: true, force: true })
  await shop.settle()
  expect(shop.calls).toBe(2)
})

test('by id it runs, and both the letter and the dry run name the risk', async () => {
  const { shop, id } = await tillAfterOneCharge()
  const { letters, summary } = await shop.ask({ action: 'replay', ids: [id], dryRun: true })
  expect(letters).toMatchObject([{ outcome: 'would-run', warning: expect.stringContaining('may have had its effect') }])
  expect(summary).toContain('may have had its effect')
  expect((await shop.show(id)).mayHaveRun).toContain('may have had its effect')

  expect((await shop.ask({ action: 'replay', ids: [id] })).summary).toContain('may have had its effect before')
  await shop.settle()
  expect(shop.done()).toEqual(['o-1'])
})

test('a fixed letter does not start the handler again for a key that another message has started', async () => {
  const { shop } = await tillAfterOneCharge({ key: (event) => event.id })
  const [id] = await shop.kill([{ id: 'o-1', quantity: 'one' }])
  const request = { action: 'replay', ids: [id], patch: [{ op: 'replace', path: '/quantity', value: 1 }] }

  expect(await shop.ask(request)).toMatchObject({ leftBecause: { 'needs-force': 1 } })
  await shop.settle()
  expect(shop.calls).toBe(1)
})

test("SQS's own redrive does not start the handler again", async () => {
  const { shop, id } = await tillAfterOneCharge()
  const [{ Body, MessageAttributes }] = await shop.orders.deadLetterQueue()
  await shop.orders.send(Body, { attributes: MessageAttributes })
  await shop.settle()

  expect(shop.calls).toBe(1)
  expect(await shop.show(id)).toMatchObject({ status: 'open', cause: { reason: 'may-have-run' } })
})
