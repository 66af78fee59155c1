import { consumer } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { reprieve } from './command.ts'
import { deployShop, orders } from './shop.ts'

test('a replay by id names the risk of a second effect, and asks first at a terminal', async () => {
  let charges = 0
  const handler = consumer({
    schema: z.looseObject({}),
    repeatable: false,
    handle() {
      if (++charges === 1) throw new Error('The receipt could not be printed')
    },
  })
  const { cloud, ids } = await deployShop(orders(1), { handler })
  cloud.followRealTime()

  const refused = await reprieve(['replay', ids[0]], { answer: 'n' })
  expect(refused.err).toMatch(/may have had its effect.*Replay it in .*\[y\/N\]/s)
  expect(charges).toBe(1)

  expect(await reprieve(['replay', ids[0]])).toMatchObject({ code: 0, err: expect.stringContaining('may have had') })
  expect(charges).toBe(2)
})
