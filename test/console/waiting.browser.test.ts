import { expect, test } from 'vitest'
import { startShop } from './shop.ts'
import { visit } from './visit.ts'

test('blocked messages can be listed, opened and discarded, and run once their letter is replayed', async () => {
  const shop = await startShop()
  for (const step of ['created', 'paid', 'noted', 'cancelled']) await shop.stock.send({ step }, { groupId: 'order-1' })
  const { page, click, confirm, see, rows, expectAccessible } = await visit(shop)

  await click('link', '3 blocked')
  await rows().toBe(3)
  await see(/^3 messages$/)
  await click('link', 'noted')
  await see('It waits behind a letter')
  await expectAccessible()
  await click('button', 'Discard…')
  await page.getByLabel('Reason').fill('Not needed')
  await confirm('Discard')
  await see(/^discarded$/)

  await page.goto('/letters?text=paid')
  await click('link', '1 blocked message matches')
  await click('link', 'paid')
  await click('link', 'Open that letter')
  await see(/It holds up [23] later messages/)
  shop.faults.catalogue = false
  await click('button', 'Replay…')
  await see('will follow, in order')
  await confirm('Replay')
  await expect
    .poll(() => shop.handled.map(({ body }) => JSON.parse(body).step))
    .toEqual(['created', 'paid', 'cancelled'])
})
