import { expect, onTestFinished, test } from 'vitest'
import { deliverInParallel } from './real-world.ts'
import { product, shopWithGone, startLaggingShop, startShop, times } from './shop.ts'
import { visit } from './visit.ts'

const CALM = /No dead letters|Nothing needs you|Nothing died|No open letters match|(?<!\d|least )0 letters/

/** Notes every all-clear that the page shows from now on, however briefly. */
async function watchForCalm(page) {
  const seen = new Set()
  await page.exposeFunction('sawCalm', (text) => seen.add(text))
  const watch = (source) =>
    new MutationObserver(() => {
      const [text] = new RegExp(source, 'm').exec(document.body?.textContent ?? '') ?? []
      if (text) window.sawCalm(text)
    }).observe(document, { subtree: true, childList: true, characterData: true })
  await page.addInitScript(watch, CALM.source)
  await page.evaluate(watch, CALM.source)
  return seen
}

test.each(['sqs', 's3'])('when the replay function is denied %s, the headline says so', async (service) => {
  const shop = await shopWithGone(40)
  await shop.cloud.settle()
  const mend = shop.cloud.inject({ kind: 'deny', when: (request) => request.service === service })
  const { page, see, poll, expectAccessible } = await visit(shop, { clock: true })
  const calm = await watchForCalm(page)

  await page.getByRole('heading', { level: 1, name: /dead letters of \w+ cannot be collected/ }).waitFor()
  await see('An injected fault')
  await see('No deaths counted so far')
  await expectAccessible()
  await page.goto('/letters')
  await see('None found so far')
  if (service === 'sqs') {
    mend()
    await poll()
    await see('Select all 40 that match')
  }
  expect([...calm]).toEqual([])
})

test('a call that hangs is called late, the all-clear is withdrawn, and the page recovers by itself', async () => {
  const shop = await startShop()
  const { page, see, gone, poll, lambda, expectAccessible } = await visit(shop, { clock: true })
  await see('Nothing needs you')

  lambda.before = ({ action }) => action === 'status' && new Promise(() => {})
  await poll()
  await expect.poll(() => lambda.underWay).toBe(1)
  lambda.before = undefined
  await shop.listing.send(product('gone-1'))
  await page.clock.runFor(11_000)
  await see('The answer is late.')
  await see('The status is not current')
  await gone(/No dead letters|Nothing needs you/)
  await expectAccessible()

  await page.clock.runFor(35_000)
  await see('1 open letter')
  await gone('The answer is late.')
})

test('a screen that was opened while the back end was down fills by itself, count and menus included', async () => {
  const shop = await shopWithGone(60)
  const { page, see, gone, lambda } = await visit(shop)
  lambda.before = () => Promise.reject(new Error('AWS did not answer.'))

  await page.goto('/letters')
  await see('AWS did not answer.')
  await see('Not counted')
  await see('status unknown')
  lambda.before = undefined

  await see(/^60 letters$/)
  await page.getByLabel('Consumer').selectOption('payments')
  await gone(/AWS did not answer|status unknown/)
})

test('when credentials expire, what is shown is dated and not counted, and a change can be confirmed again', async () => {
  const shop = await shopWithGone(3)
  const { page, click, confirm, see, gone, poll, lambda } = await visit(shop, { clock: true })
  await click('link', 'Letters')
  await click('button', 'Select all 3 that match')
  await click('button', 'Discard…')
  await page.getByLabel('Reason').fill('Withdrawn')

  lambda.before = () => Promise.reject(new Error('Your AWS credentials have expired.'))
  await confirm('Discard')
  await page.getByRole('dialog').getByText('credentials have expired').waitFor()
  await see(/What you see is from/)
  lambda.before = undefined
  await poll()
  await gone(/What you see is from/)
  await confirm('Discard')
  await see('3 of 3 discarded')
})

test('a tab that was hidden asks nothing, and shows no old all-clear when it is seen again', async () => {
  const shop = await startShop()
  const { page, see, gone, asked, lambda, poll } = await visit(shop, { clock: true })
  const show = (state) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true })
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }))
    }, state)
  await see('No dead letters')
  await see('Nothing died')

  await show('hidden')
  asked.length = 0
  await times(3, poll)
  expect(asked).toEqual([])
  let answer = () => {}
  const answered = new Promise((resolve) => {
    answer = resolve
  })
  lambda.before = () => answered
  await show('visible')
  await see('Updating.')
  await gone(CALM)
  answer()
  await see('No dead letters')
})

test('lagging indexes and depths, and short polls that miss, never pass for an all-clear', async () => {
  const shop = await startLaggingShop()
  const { page, click, see } = await visit(shop)
  await see('No dead letters')
  await page.goto('/assets/LICENSES.txt')
  const calm = await watchForCalm(page)
  await times(12, (index) => shop.listing.send(product(`gone-${index}`)))
  await expect.poll(() => shop.listing.deadLetterQueue()).toHaveLength(12)

  await page.goto('/letters')
  await see('Select all 12 that match')
  await click('link', 'Overview')
  await see('12 open letters')
  expect([...calm]).toEqual([])
})

test('a replay ends with a true receipt through lag, parallel deliveries, and slow or throttled calls', async () => {
  const shop = await startLaggingShop()
  await times(70, (index) => shop.listing.send(product(`gone-${index}`)))
  const { page, click, confirm, see, lambda } = await visit(shop)
  onTestFinished(deliverInParallel(shop.world, shop.listing))
  const throttled = new Set()
  lambda.before = async ({ action, dryRun }) => {
    await new Promise((resolve) => setTimeout(resolve, 300))
    const kind = `${action} ${dryRun}`
    if (!throttled.has(kind) && throttled.add(kind)) throw new Error('Rate Exceeded.')
  }
  shop.faults.catalogue = false

  await see('70 open letters')
  await click('link', 'Letters')
  await click('button', 'Select all 70 that match')
  await click('button', 'Replay…')
  await see('70 would run')
  await confirm('Replay')
  await page.getByRole('dialog').getByText('Rate Exceeded.').waitFor()
  await confirm('Replay')

  await see('70 resolved')
  await see(/^finished$/)
  expect(shop.handled).toHaveLength(70)
  await click('link', 'Overview')
  await see('No dead letters')
})
