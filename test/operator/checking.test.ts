import { consumer } from 'sqs-reprieve'
import { startCloud } from 'sqs-reprieve/testing'
import { expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { idsUpTo, openShop } from './shop.ts'

const FIX = [{ op: 'replace', path: '/quantity', value: 2 }]

async function start(orders) {
  const cloud = await startCloud({ consumers: { orders } })
  onTestFinished(() => cloud.stop())
  return cloud
}

test('a letter that makes the schema throw, hang or end the process holds up no other', async () => {
  const cloud = await start({ handler: new URL('fixtures/fragile-schema.ts', import.meta.url), timeoutSeconds: 3 })
  const faults = { 3: 'throws', 11: 'hangs', 20: 'exits' }
  const ids = []
  for (let index = 0; index < 30; index++) {
    ids.push(await cloud.consumers.orders.send({ quantity: 'two', fault: faults[index] }))
  }
  await cloud.settle()

  const { counts, letters } = await cloud.operate({ action: 'replay', all: true, patch: FIX, dryRun: true })
  const reasonOf = (index) => letters.find(({ id }) => id === ids[index]).reason
  expect(counts).toMatchObject({ 'would-run': 27, unchecked: 3 })
  expect([3, 11, 20].map(reasonOf)).toEqual([
    expect.stringContaining('RangeError'),
    expect.stringContaining('timed out'),
    expect.stringContaining('exit'),
  ])

  const { runId } = await cloud.operate({ action: 'replay', ids: ids.toSpliced(11, 1), patch: FIX })
  await cloud.settle()
  expect(await cloud.operate({ action: 'progress', runId })).toMatchObject({
    leftBecause: { unchecked: 2 },
    receipt: { resolved: 27 },
  })
}, 60_000)

test.each([
  ['its function cannot be invoked', ({ service }) => service === 'lambda'],
  ['its ledger is down', ({ service, by }) => service === 'dynamodb' && by === 'orders'],
])('no letter is blamed when %s', async (_name, when) => {
  const shop = await openShop()
  await shop.kill(['o-1', 'o-2'])
  shop.inject({ kind: 'deny', when })
  await expect(shop.operate({ action: 'replay', all: true, dryRun: true })).rejects.toThrow('An injected fault')
})

test.each([
  ['', () => {}],
  [', even if a later middleware needs a record', ({ event }) => void event.Records[0].body],
])('the schema is checked with the configuration that a middleware loads%s', async (_name, later) => {
  const done = []
  let currencies: string[]
  const handler = consumer({
    schema: z.object({ quantity: z.int(), currency: z.string().refine((code) => currencies.includes(code)) }),
    handle: (event) => void done.push(event),
  })
    .before(() => {
      currencies = ['EUR']
    })
    .before(later)
  const cloud = await start({ handler })
  await cloud.consumers.orders.send({ quantity: 'two', currency: 'EUR' })
  await cloud.settle()
  // A cold start.
  currencies = undefined

  await cloud.operate({ action: 'replay', all: true, patch: FIX })
  await cloud.settle()
  expect(done).toEqual([{ quantity: 2, currency: 'EUR' }])
})

test.each([
  ['in a small replay', 2, 0],
  ['deep in a large one', 70, 2],
])('a letter whose message has expired from the archive is not sent %s', async (_name, count, days) => {
  const shop = await openShop()
  await shop.kill(idsUpTo(count - 1))
  await shop.advance('1s')
  const [gone] = await shop.kill(['last'])
  await shop.ask({})
  await shop.mend().skipDays(days)
  shop.expire(`letters/orders/${gone}/`)

  expect(await shop.show(gone)).toMatchObject({ expired: true, class: 'rejected' })
  expect(await shop.ask({ action: 'replay', all: true })).toMatchObject({
    taken: count - 1,
    leftLetters: [{ id: gone, outcome: 'unsendable', reason: expect.stringContaining('expired') }],
  })
})

test('an edit is refused if the letter has been replayed since it was shown', async () => {
  const shop = await openShop()
  const ids = await shop.kill(['o-1'])
  const { replays } = await shop.show(ids[0])
  const { asOf } = await shop.ask({ action: 'replay', ids, patch: [{ op: 'remove', path: '/id' }], dryRun: true })
  await shop.advance('1s')
  await shop.ask({ action: 'replay', ids, body: '{"id":"theirs"}', ifReplays: replays, by: 'a colleague' })
  await shop.settle()

  const mine = { action: 'replay', ids, body: '{"id":"mine"}' }
  await expect(shop.mend().ask({ ...mine, ifReplays: replays })).rejects.toMatchObject({
    name: 'LetterChanged',
    message: expect.stringContaining('a colleague'),
  })
  expect(await shop.ask({ ...mine, asOf })).toMatchObject({ taken: 0, leftBecause: { 'wrong-status': 1 } })
  await shop.ask({ ...mine, ifReplays: replays + 1 })
  await shop.settle()
  expect(shop.done()).toEqual(['mine'])
})

test('a patch that is not JSON is refused with the line and the column', async () => {
  const shop = await openShop()
  const patch = '\ufeff[\r\n  { "op": "remove", "path": "/a" },\r\n]\r\n'
  await expect(shop.ask({ action: 'replay', all: true, patch })).rejects.toThrow(
    'The patch is not JSON: line 3, column 1: a value is missing, or a comma is one too many.',
  )
})
