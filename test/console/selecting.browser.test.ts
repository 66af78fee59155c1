import { expect, test } from 'vitest'
import { product, startShop, times } from './shop.ts'
import { visit } from './visit.ts'

async function shopWithGone(count: number) {
  const shop = await startShop()
  await times(count, (index) => shop.listing.send(product(`gone-${index}`)))
  return shop
}

const countOf = async ({ cloud }, where) => (await cloud.operate({ action: 'count', where })).count

test('a bulk replay into a consumer that is still broken stops itself, and says why', async () => {
  const shop = await shopWithGone(120)
  const { page, click, confirm, see, expectAccessible } = await visit(shop)

  await click('link', 'Letters')
  await click('button', 'Select all 120 that match')
  await click('button', 'Replay…')
  await see('120 would run')
  await confirm('Replay')

  await see('It stopped itself.')
  await see('No such product')
  const { runs } = await shop.cloud.operate({ action: 'runs' })
  expect(runs).toMatchObject([{ state: 'stopped' }])
  expect(runs[0].taken).toBeLessThanOrEqual(20)
  await see(`${runs[0].taken} dead again`)
  await expectAccessible()
  await click('link', 'Runs')
  await page.getByRole('cell', { name: 'stopped' }).waitFor()
  await expectAccessible()
})

test('a slow replay shows its progress, outlasts a reload, and ends at Stop', async () => {
  const shop = await shopWithGone(230)
  const { page, click, confirm, see } = await visit(shop)
  shop.faults.catalogue = false

  await page.goto('/letters')
  await click('button', 'Select all 230 that match')
  await click('button', 'Replay…')
  await see('Checked the first 200')
  await click('button', 'Check the rest')
  await see('230 would run')
  await page.getByLabel('Letters a second').fill('3')
  await confirm('Replay')
  await see(/^[1-9]\d* resolved$/)
  await page.reload()
  await see(/^1\d of 230 sent$/)
  await click('button', 'Stop')

  await see(/^cancelled$/)
  await see('0 still waiting')
  await see(`${shop.handled.length} resolved`)
  expect(shop.handled.length).toBeLessThan(100)
  expect(await countOf(shop, { status: 'open' })).toBe(230 - shop.handled.length)
})

test('search, filters and paging live in the address, and a selection lasts across pages', async () => {
  const shop = await shopWithGone(60)
  await shop.listing.send('{oops')
  const { page, click, see } = await visit(shop)
  const rows = () => expect.poll(() => page.locator('tbody tr').count(), { timeout: 30_000 })

  await click('link', 'Letters')
  await see(/^61 letters$/)
  await page.getByLabel('Class').selectOption('rejected')
  await see(/^60 letters$/)
  await page.getByLabel('Select this page').check()
  await click('button', 'Next')
  await rows().toBe(10)
  await page
    .getByLabel(/Select gone/)
    .first()
    .check()
  await see('51 letters selected')
  await page.reload()
  await rows().toBe(10)
  await click('button', 'Previous')
  await rows().toBe(50)

  await page.keyboard.press('/')
  await page.keyboard.type('gone-42\n')
  await rows().toBe(1)
  expect(new URL(page.url()).search).toBe('?class=rejected&text=gone-42')
  await page.goBack()
  await rows().toBe(50)
  await page.goto('/letters?text=nothing-like-it')
  await see('No letters match')
})

test('a bar of the plot leads to the letters that died in its time', async () => {
  const shop = await shopWithGone(2)
  await shop.cloud.advance('2h')
  await shop.listing.send(product('gone-later'))
  const { click, see } = await visit(shop)

  await click('link', /^2 deaths from/)
  await see(/^2 letters$/)
  await see('gone-1')
})

test('a list that is opened while letters are still in the DLQ fills up by itself', async () => {
  const shop = await shopWithGone(3)
  await shop.cloud.settle()
  const mend = shop.cloud.inject({ kind: 'deny', when: ({ operation }) => operation === 'ReceiveMessage' })
  const { page, see } = await visit(shop)

  await page.goto('/letters')
  await see('Not collected from the DLQs yet')
  await see('at least 0 letters')
  mend()
  await see('Select all 3 that match')
  await see('gone-2')
})

test('a misspelt filter in the address is refused, and selects nothing', async () => {
  const { page, see } = await visit(await shopWithGone(2))
  await page.goto('/letters?clas=invalid')
  await page.getByRole('alert').getByText(/class/).waitFor()
  await see('Not counted')
  expect(await page.getByRole('button', { name: /Select all/ }).count()).toBe(0)
})

test('all that match leaves out a letter that dies after the count', async () => {
  const shop = await shopWithGone(3)
  const { page, click, confirm, see } = await visit(shop)
  await page.goto('/letters')
  await click('button', 'Select all 3 that match')
  await shop.listing.send(product('gone-late'))
  await expect.poll(() => countOf(shop, { status: 'open' }), { timeout: 30_000 }).toBe(4)

  await click('button', 'Discard…')
  await page.getByLabel('Reason').fill('Withdrawn')
  await confirm('Discard')

  await see('3 of 3 discarded')
  expect((await shop.cloud.operate({ action: 'list' })).letters).toMatchObject([{ subject: 'gone-late' }])
})

test('by keyboard alone, a discard asks for its reason and can be undone', async () => {
  const shop = await shopWithGone(1)
  const { page, see, expectAccessible } = await visit(shop)
  async function tabTo(role, name) {
    const target = page.getByRole(role, { name, exact: true }).first()
    await target.waitFor()
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(40)
      await page.keyboard.press('Tab')
    }
    await page.keyboard.press('Enter')
  }

  await tabTo('link', 'Letters')
  await tabTo('link', 'gone-0')
  await tabTo('button', 'Discard…')
  await page.getByRole('dialog').waitFor()
  await page.keyboard.type('  \n')
  await expectAccessible()
  expect(await countOf(shop, { status: 'open' })).toBe(1)
  await page.keyboard.type('Withdrawn\n')
  await see(/^discarded$/)
  await see('Withdrawn')

  await tabTo('button', 'Restore…')
  await page.getByRole('dialog').waitFor()
  await page.keyboard.press('Enter')
  await see(/^open$/)
  expect(await countOf(shop, { status: 'open' })).toBe(1)
})
