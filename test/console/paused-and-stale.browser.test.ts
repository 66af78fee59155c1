import { consumer } from 'sqs-reprieve'
import { startCloud } from 'sqs-reprieve/testing'
import { test } from 'vitest'
import * as z from 'zod'
import { visit } from './visit.ts'

test('a stale event is shown on the overview, its rewind names both versions, and it waits for a pause', async () => {
  const schema = z.object({ version: z.int() })
  const handler = consumer({ schema, subject: () => 'product-1', version: ({ version }) => version, handle() {} })
  const cloud = await startCloud({ consumers: { prices: { handler } } })
  for (const version of [900, 3]) {
    await cloud.consumers.prices.send({ version })
    await cloud.advance('1s')
  }
  await cloud.operate({ action: 'pause', consumer: 'prices', for: '2h' })
  const { page, click, confirm, see } = await visit({ cloud }, { settle: false })

  await see('1 stale event in prices did not run')
  await click('link', 'List them')
  await click('link', 'product-1')
  await click('button', 'Replay…')
  await see('its subject is at version 900')
  await page.getByLabel('Rewind:').check()
  await see('from version 900 to 3')
  await confirm('Replay')
  await see(/Waiting for prices, which is paused until/)
})
