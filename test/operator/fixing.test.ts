import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { idsUpTo, openShop } from './shop.ts'

const FIX = [{ op: 'replace', path: '/quantity', value: 2 }]
const broken = (id) => `{ "id": "${id}", "quantity": "two", "account": 9007199254740993 }`
const mended = (id) => broken(id).replace('"two"', '2')
const schema = z.object({ id: z.string(), quantity: z.int() })
const strict = async (options?) => (await openShop({ schema, ...options })).mend()

test('a new body is replayed, and the original is kept', async () => {
  const shop = await strict()
  const ids = await shop.kill(['{oops'])
  await shop.operate({ action: 'replay', ids, body: mended('o-1') })
  await shop.settle()
  expect(shop.done()).toEqual(['o-1'])
  const letter = await shop.show(ids[0])
  expect(letter).toMatchObject({ status: 'resolved', body: '{oops', editedBody: mended('o-1') })
  expect(letter.history[1]).toMatchObject({ event: 'replayed', fix: 'body' })
})

test('a fixed letter that dies again stays one letter, and keeps its fix', async () => {
  const shop = await openShop()
  const ids = await shop.kill([{ id: 'o-1', quantity: 'two' }])
  await shop.ask({ action: 'replay', ids, patch: FIX })
  await shop.settle()
  expect(await shop.list({ status: 'any' })).toMatchObject([{ id: ids[0], class: 'rejected', edited: true }])
  await shop.mend().ask({ action: 'replay', ids })
  await shop.settle()
  expect(shop.effects).toMatchObject([{ event: { quantity: 2 } }])
})

test('a real replay leaves open what is still invalid or does not fit the patch, and says why', async () => {
  const shop = await strict()
  const [, noId, notJson] = await shop.kill([broken('o-1'), { quantity: 'two' }, '{oops'])
  const run = await shop.ask({ action: 'replay', all: true, patch: FIX })
  await shop.settle()

  expect(shop.effects.map(({ message }) => message.body)).toEqual([mended('o-1')])
  expect(run.leftLetters.find(({ id }) => id === noId)).toMatchObject({ outcome: 'invalid', issues: [{ path: 'id' }] })
  expect(run.leftLetters.find(({ id }) => id === notJson).reason).toContain('the body is not JSON')
  expect(await shop.list()).toMatchObject([{ edited: false, replays: 0 }, { edited: false }])
  expect((await shop.ask({ action: 'replay', all: true })).leftBecause).toEqual({ invalid: 2 })
})

describe("a patch's paths start where the failing paths do", () => {
  const base64 = (payload) => Buffer.from(payload).toString('base64')
  test.each([
    ['sns', '/Message', (payload) => `{ "Type": "Notification", "Message": ${JSON.stringify(payload)} }`],
    ['sns', '', (payload) => payload],
    ['eventbridge', '/detail', (payload) => `{ "detail-type": "x", "detail": ${payload} }`],
    ['eventbridge', '/detail', (payload) => `{ "detail-type": "x", "detail": ${JSON.stringify(payload)} }`],
    ['cloudevents', '/data', (payload) => `{ "specversion": "1.0", "type": "x", "data": ${payload} }`],
    ['cloudevents', '/data_base64', (payload) => `{"specversion":"1.0","type":"x","data_base64":"${base64(payload)}"}`],
    [undefined, '', (payload) => payload.replace('{', '{ "detail-type": "x", "detail": {},')],
  ])('under the envelope %s, at "%s"', async (envelope, payloadAt, wrap) => {
    const shop = await strict({ envelope })
    const ids = await shop.kill([wrap(broken('o-1'))])
    expect(await shop.show(ids[0])).toMatchObject({ payloadAt, cause: { paths: ['quantity'] } })
    await shop.ask({ action: 'replay', ids, patch: FIX })
    await shop.settle()
    expect(shop.effects.map(({ message }) => message.body)).toEqual([wrap(mended('o-1'))])
  })

  test('unless it asks for the whole body', async () => {
    const shop = await strict({ envelope: (body) => body.payload })
    const ids = await shop.kill([{ payload: broken('o-1') }])
    await shop.ask({ action: 'replay', ids, relativeTo: 'body', patch: [{ ...FIX[0], path: '/payload/quantity' }] })
    await shop.settle()
    expect(shop.done()).toEqual(['o-1'])
  })
})

describe('a dry run', () => {
  test('answers for each letter without running the handler or changing anything', async () => {
    const shop = await openShop({ key: (event) => event.key, version: (event) => event.version })
    const event = (id, key, version) => ({ id, key, version })
    const ids = await shop.kill([event('a', 'a1', 1), event('b', 'b1', 1), event('c', 'c1', 1), '{oops'])
    await shop.mend().kill([event('b', 'b1', 1), event('c', 'c2', 2)])
    const { calls } = shop

    const dryRun = await shop.operate({ action: 'replay', all: true, dryRun: true })
    await shop.settle()
    const outcomes = ids.map((id) => dryRun.letters.find((letter) => letter.id === id).outcome)
    expect(outcomes).toEqual(['would-run', 'done', 'stale', 'invalid'])
    expect(dryRun.summary).toBe(
      'Of 4 letters: 1 would run, 1 already done, 1 stale, 1 still invalid. Nothing was sent.',
    )
    expect(shop.calls).toBe(calls)
    expect(await shop.counts()).toMatchObject({ open: 4 })

    const { runId } = await shop.ask({ action: 'replay', all: true })
    await shop.settle()
    expect(await shop.ask({ action: 'progress', runId })).toMatchObject({
      left: 1,
      receipt: { resolved: 1, skipped: 2 },
    })
  })

  test('previews a patch, stores nothing, and is paged', async () => {
    const shop = await strict()
    await shop.kill(idsUpTo(9).map(broken))
    await shop.ask({})
    shop.asked.length = 0
    const request = { action: 'replay', all: true, patch: FIX, dryRun: true, limit: 7 }
    const first = await shop.ask(request)
    const second = await shop.ask({ ...request, next: first.next })

    expect([first.counts['would-run'], second.counts['would-run'], second.next]).toEqual([7, 2, undefined])
    expect(first.previews).toHaveLength(5)
    for (const { before, after } of first.previews) expect(after).toBe(before.replace('"two"', '2'))
    expect(shop.asked.filter(({ operation }) => /^(Put|Send|Create)/.test(operation))).toEqual([])
  })

  test('of large bodies stays within what Lambda takes and gives', async () => {
    const shop = await strict()
    await shop.kill(idsUpTo(4).map((id) => ({ id, quantity: 'two', filler: '"'.repeat(500_000) })))
    const dryRun = await shop.operate({ action: 'replay', all: true, patch: FIX, dryRun: true })
    expect([dryRun.counts['would-run'], dryRun.previews.length]).toEqual([4, 1])
  })
})
