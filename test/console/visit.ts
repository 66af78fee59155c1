import AxeBuilder from '@axe-core/playwright'
import { afterAll, expect, onTestFinished } from 'vitest'
import { startConsole } from '../../lib/console/server.ts'
import { LAPTOP, launchChromium } from './browser.ts'

const browser = await launchChromium()
afterAll(() => browser.close())

/** Opens the console on a shop. The test fails if the page throws, breaks its policy or asks another host. */
export async function visit(
  { cloud },
  { clock = false, timezoneId = 'UTC', settle = true, as = cloud, ...options } = {},
) {
  if (settle) await cloud.settle()
  cloud.followRealTime()
  const asked = []
  /** `before` stands between the console and the replay function: it may throw, wait or hang. */
  const lambda = { before: undefined, underWay: 0 }
  async function operate(request) {
    asked.push(request)
    lambda.underWay++
    try {
      await lambda.before?.(request)
      return await as.operate(request)
    } finally {
      lambda.underWay--
    }
  }
  const server = await startConsole({ operate, title: 'Shop', port: 0, ...options })
  const { origin } = new URL(server.url)
  const context = await browser.newContext({ viewport: LAPTOP, baseURL: origin, timezoneId })
  context.setDefaultTimeout(30_000)
  const page = await context.newPage()

  if (clock) await page.clock.install()

  const faults: string[] = []
  page.on('pageerror', (error) => faults.push(error.message))
  page.on(
    'console',
    (line) => /Content Security Policy|Trusted|CodeMirror/.test(line.text()) && faults.push(line.text()),
  )
  page.on('request', (request) => request.url().startsWith('http://127.0.0.1:') || faults.push(request.url()))
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(`The page showed:\n${await page.locator('body').innerText()}`)
    await context.close()
    await server.close()
    await cloud.stop()
    expect(faults).toEqual([])
  })
  await page.goto(server.url)

  return {
    page,
    server,
    asked,
    browser,
    lambda,
    click: (role, name) => page.getByRole(role, { name, exact: true }).first().click(),
    confirm: (name) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click(),
    see: (text) => page.getByText(text).first().waitFor(),
    gone: (text) => expect.poll(() => page.getByText(text).count()).toBe(0),
    rows: () => expect.poll(() => page.locator('tbody tr').count()),
    /** Moves the page's `clock` on to its next refresh. */
    async poll() {
      await expect.poll(() => lambda.underWay).toBe(0)
      await page.clock.fastForward(21_000)
    },
    async expectAccessible() {
      await page.locator('.loading').first().waitFor({ state: 'detached' })
      for (const colorScheme of ['light', 'dark'] as const) {
        await page.emulateMedia({ colorScheme })
        const { violations } = await new AxeBuilder({ page }).analyze()
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical')
        expect(
          serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
        ).toEqual([])
      }
    },
  }
}
