import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { startConsole } from '../../lib/console/server.ts'
import { product, startShop } from './shop.ts'
import { visit } from './visit.ts'

const MARKUP = '<b>Bold </script><img src=x id=planted onerror="window.ran=1"><script>window.ran=1</script>'

test('HTML and script in a body, subject, error, attribute or reason stay text', async () => {
  const shop = await startShop()
  const attributes = { note: { DataType: 'String', StringValue: MARKUP } }
  const id = await shop.payments.send({ paymentId: MARKUP, fault: MARKUP }, { attributes })
  const raw = await shop.listing.send(MARKUP)
  const { page, click, confirm, see } = await visit(shop)
  async function expectText(part, text = '<img src=x id=planted') {
    await part.getByText(text).first().waitFor()
    expect(await page.evaluate(() => [window.ran, document.getElementById('planted')])).toEqual([undefined, null])
  }
  const region = (name) => page.getByRole('region', { name, exact: true })

  await expectText(region('Failure groups'), '<b>Bold')
  await click('link', 'Letters')
  await expectText(region('Letters'))
  await page.goto(`/letters/${raw}/fix`)
  await expectText(region('Editor'))
  await page.goto(`/letters/${id}`)
  for (const name of ['Cause', 'Body', 'Stack', 'Attributes', 'Details', 'Attempts']) await expectText(region(name))
  await click('button', 'Discard…')
  await page.getByLabel('Reason').fill(MARKUP)
  await confirm('Discard')
  await see(/^discarded$/)
  await expectText(region('History'))
})

test('a browser without the token is shown nothing, and the address bar does not keep the token', async () => {
  const shop = await startShop()
  await shop.listing.send(product('gone-1'))
  const { page, browser, see } = await visit(shop)
  await see('1 open letter')
  expect(page.url()).not.toContain('token')

  const stranger = await browser.newPage()
  onTestFinished(() => stranger.close())
  const answered = stranger.waitForResponse('**/api/operate')
  await stranger.goto(page.url())
  expect((await answered).status()).toBe(401)
  await stranger.getByText('is not signed in').waitFor()
  expect(await stranger.locator('body').innerText()).not.toMatch(/listing|Shop/)
})

test("a new run's link works over the page of the last run on that port", async () => {
  const shop = await startShop()
  const { page, see } = await visit(shop)
  const first = await startConsole({ operate: shop.cloud.operate, title: 'First run', port: 0 })
  await page.goto(first.url)
  await see('First run')
  await first.close()
  const second = await startConsole({
    operate: shop.cloud.operate,
    title: 'Second run',
    port: Number(new URL(first.url).port),
  })
  onTestFinished(second.close)

  await page.goto(second.url)
  await see('Second run')
  await see('No dead letters')
})

test('a page of another origin is refused, even with the token', async () => {
  const { server, browser, asked, see } = await visit(await startShop())
  await see('No dead letters')
  const other = createServer((_request, response) => response.end('Another site')).listen(0, '127.0.0.1')
  await once(other, 'listening')
  const page = await browser.newPage()
  onTestFinished(() => page.close().then(() => void other.close()))
  await page.goto(`http://127.0.0.1:${other.address().port}`)

  const outcomes = await page.evaluate(async (link) => {
    const url = new URL('/api/operate', link)
    const post = { method: 'POST', body: '{"action":"discard","all":true,"reason":"From another site"}' }
    const headers = { Authorization: `Bearer ${link.split('#token=')[1]}` }
    const tries = [fetch(url, { ...post, headers }), fetch(url, { ...post, mode: 'no-cors' })]
    return (await Promise.allSettled(tries)).map(({ status }) => status)
  }, server.url)

  expect(outcomes).toEqual(['rejected', 'rejected'])
  expect(asked.map(({ action }) => action)).not.toContain('discard')
})

test('a read-only console offers no change, and still dry-runs a group, a patch and a fix', async () => {
  const shop = await startShop()
  await shop.listing.send(product('gone-1'))
  const { page, click, see } = await visit(shop, { readOnly: true })
  const changes = page.getByRole('button', { name: /Replay|Discard|Patch/ })

  await see('read-only')
  await click('link', 'Letters')
  await see('gone-1')
  expect(await changes.count()).toBe(0)
  await click('button', 'Select all 1 that match')
  await click('button', 'Dry run…')
  await see('1 would run')
  await click('button', 'Close')
  await click('button', 'Try a patch…')
  await page.getByRole('textbox', { name: 'JSON Patch' }).fill('[{"op":"remove","path":"/price"}]')
  await see('1 still invalid')
  expect(await changes.count()).toBe(0)
  await click('button', 'Close')
  await click('link', 'gone-1')
  await see('Attempt 1')
  expect(await changes.count()).toBe(0)
  await click('link', 'Try a fix')
  await see('It passes the deployed schema.')
  expect(await changes.count()).toBe(0)
})

test('an address that cannot be read says so, and the other screens still work', async () => {
  const { page, click, see } = await visit(await startShop())
  await page.goto('/letters/%E0%A4')
  await see('This screen cannot be shown')
  await click('link', 'Overview')
  await see('No dead letters')
})
