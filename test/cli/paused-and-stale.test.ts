import { consumer } from 'sqs-reprieve'
import { startCloud } from 'sqs-reprieve/testing'
import { expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { accountOf } from './account.ts'
import { reprieve } from './command.ts'
import { deployShop, orders } from './shop.ts'

test('a replay to a paused consumer says so and returns, and show says what the letter waits for', async () => {
  const { ids } = await deployShop(orders(1))
  await reprieve(['pause', 'shop', '--for', '2h'])
  const { code, out } = await reprieve(['replay', ids[0]])
  expect([code, out]).toEqual([4, expect.stringContaining('shop is paused until')])
  expect((await reprieve(['show', ids[0]])).out).toContain('It waits for shop, which is paused until')
})

test('status leads to the stale events, and a rewind names both versions even with --yes', async () => {
  const schema = z.object({ version: z.int() })
  const handler = consumer({ schema, subject: () => 'product', version: ({ version }) => version, handle() {} })
  const cloud = await startCloud({ consumers: { shop: { handler } }, startAt: Date.now() - 60_000 })
  onTestFinished(cloud.stop)
  await accountOf(cloud)
  await cloud.consumers.shop.send({ version: 900 })
  await cloud.advance('1s')
  const id = await cloud.consumers.shop.send({ version: 3 })
  await cloud.advance('1s')

  const { out } = await reprieve(['status'])
  expect((await reprieve(/reprieve (list .*)/.exec(out)[1].split(' '))).out).toContain(id)
  expect((await reprieve(['replay', id, '--dry-run'])).out).toContain('with --rewind')
  expect((await reprieve(['replay', id, '--rewind', '--yes', '--detach'])).err).toContain('from version 900 to 3')
})
