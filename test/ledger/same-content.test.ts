import fc from 'fast-check'
import { consumer } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { eventHashOf } from '../../lib/message/canonical-json.ts'
import { scene } from '../scenarios/scene.ts'

const key = ({ id }) => id
const payment = z.object({ id: z.string(), amount: z.number() })

async function statusesOf(options, bodies) {
  const local = await scene({ key, ...options })
  for (const body of bodies) await local.run(body)
  return local.statuses()
}

test.each([
  ['eventbridge', (type) => ({ 'detail-type': type, detail: { id: 'a' } })],
  ['cloudevents', (type) => ({ specversion: '1.0', type, data: { id: 'a' } })],
  [(body) => body.detail, (type) => ({ 'detail-type': type, detail: { id: 'a' } })],
])('under %s, another event type with the same key and payload is a conflict', async (envelope, eventOf) => {
  const bodies = [eventOf('order.created'), eventOf('order.created'), { id: 'a', detail: { id: 'a' } }]
  expect(
    await statusesOf({ envelope, schema: z.object({ id: z.string() }) }, [...bodies, eventOf('order.cancelled')]),
  ).toEqual(['done', 'duplicate', 'duplicate', 'dead'])
})

test('a resend that differs in what the schema drops, or in how a number is written, is a duplicate', async () => {
  const bodies = ['{"id":"a","amount":10.0,"sentAt":1}', '{"id":"a","amount":10,"sentAt":2}', '{"id":"a","amount":11}']
  expect(await statusesOf({ schema: payment }, bodies)).toEqual(['done', 'duplicate', 'dead'])
})

test('the same payload is a duplicate even if the schema adds something new each time', async () => {
  let count = 0
  const schema = payment.transform((event) => ({ ...event, count: count++ }))
  const body = { id: 'a', amount: 1 }
  expect(await statusesOf({ schema }, [body, body])).toEqual(['done', 'duplicate'])
})

test('output that hides its content is not taken for equal', async () => {
  const schema = payment.transform(({ id, amount }) => ({ id, amounts: new Set([amount]) }))
  const bodies = ['{"id":"a","amount":1.0}', '{"id":"a","amount":1}', '{"id":"a","amount":2}']
  expect(await statusesOf({ schema }, bodies)).toEqual(['done', 'duplicate', 'dead'])
})

test('a fingerprint says what counts', async () => {
  const bodies = [1, 1, 2].map((amount, sentAt) => ({ id: 'a', amount, sentAt }))
  expect(await statusesOf({ fingerprint: ({ amount }) => amount }, bodies)).toEqual(['done', 'duplicate', 'dead'])
})

test('a fingerprint that gives nothing fails the message, since every resend would pass for a duplicate', async () => {
  const local = await scene({ key, fingerprint: ({ amuont }) => amuont })
  await local.run({ id: 'a', amount: 1 })
  expect(await local.causes()).toMatchObject([{ class: 'invalid', error: { code: 'NO_FINGERPRINT' } }])
  expect(() => consumer({ schema: payment, handle() {}, fingerprint: key })).toThrow('Add key')
})

test('two values have the same hash only if they are equal', () => {
  const leaf = fc.constantFrom(0, 1, '1', '', ',', 'a', null, 'null', true, new Date(1), 'Date(1)')
  const value = fc.anything({ values: [leaf], key: fc.constantFrom('a', 'b', 'a":1,"b'), maxDepth: 2, maxKeys: 2 })
  const seen = new Map()
  for (const each of fc.sample(value, { seed: 1, numRuns: 3000 })) {
    const text = eventHashOf(each)
    if (seen.has(text)) expect(each).toEqual(seen.get(text))
    seen.set(text, each)
  }
  expect(eventHashOf({ a: 1, b: 2n, c: undefined })).toBe(eventHashOf({ b: 2, a: 1 }))
})
