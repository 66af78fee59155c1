import { InvalidMessageError, LockedError } from 'sqs-reprieve'
import { expect, test, vi } from 'vitest'
import * as z from 'zod'
import { carrierFor, replayCarrier } from '../../lib/message/carrier.ts'
import { failing, failingFor, scene, text } from './scene.ts'

const payload = { id: 'a' }
const sns = { Type: 'Notification', MessageId: 'm', TopicArn: 'arn', Subject: null, Message: JSON.stringify(payload) }
const eventbridge = { version: '0', id: 1, 'detail-type': 'Placed', source: 'shop', detail: payload }
const cloudevents = { specversion: '1.0', type: 'placed', data: payload }

async function causeOf(body, options, sendOptions) {
  const local = await scene(options)
  await local.run(body, sendOptions)
  expect(local.calls).toEqual([])
  const [cause, ...others] = await local.causes()
  expect([cause.class, cause.attempts, others]).toEqual(['invalid', 1, []])
  return cause
}

test('of two good bodies and one that is not JSON, two finish and one dies at once, untouched', async () => {
  const local = await scene()
  await local.sendAll(['a', 'b'])
  const start = local.now()
  await local.run('{oops')
  expect(local.handled()).toEqual(['a', 'b'])
  expect(await local.deadLetterQueue()).toMatchObject([{ Body: '{oops' }])
  expect(await local.causes()).toMatchObject([{ class: 'invalid', error: { code: 'NOT_JSON' } }])
  expect(local.now()).toBe(start)
})

test('a cause names the failing paths', async () => {
  const schema = z.object({ id: z.string(), items: z.array(z.object({ sku: z.string() })) })
  expect((await causeOf({ items: [{ sku: 1 }] }, { schema })).paths).toEqual(['id', 'items.0.sku'])
})

test.each([
  ['sns', sns],
  ['sns', payload],
  ['eventbridge', eventbridge],
  ['cloudevents', cloudevents],
  ['cloudevents', { specversion: '1.0', type: 'placed', data_base64: btoa(JSON.stringify(payload)) }],
  [(body) => body.inner, { inner: payload }],
  [(body) => body.inner, { inner: JSON.stringify(payload) }],
])('the envelope %s is opened', async (envelope, body) => {
  const local = await scene({ envelope })
  await local.run(body)
  expect(local.calls).toMatchObject([{ event: payload, message: { body: JSON.stringify(body) } }])
})

test.each(Object.entries({ sns, eventbridge, cloudevents }))(
  'with no envelope set, the cause names %s',
  async (name, body) => {
    expect((await causeOf(body)).error.message).toContain(`envelope: '${name}'`)
  },
)

test('a body that is encoded twice says so', async () => {
  expect((await causeOf(JSON.stringify(JSON.stringify(payload)))).error.message).toContain('encoded twice')
})

test.each([() => undefined, () => '', () => ({}), () => Number.NaN, failing(new Error())])(
  'a message whose key is %s is invalid',
  async (key) => {
    expect((await causeOf(payload, { key })).error.code).toBe('NO_KEY')
  },
)

test("a ZodError from inside the handler is not the payload's fault", async () => {
  const local = await scene({ handle: () => z.string().parse(1) })
  await local.run(payload)
  expect(await local.causes()).toMatchObject([{ class: 'unknown', attempts: 3, error: { name: 'ZodError' } }])
})

const timeout = Object.assign(new Error(), { code: 'ETIMEDOUT' })
const throwingIn = {
  refinement: (fail) => ({ schema: z.object({ id: z.string() }).refine(async () => fail() ?? true) }),
  envelope: (fail) => ({ envelope: (body) => fail() ?? body }),
  'async key': (fail) => ({ key: async ({ id }) => fail() ?? id }),
}

test.each(Object.keys(throwingIn))("what a %s throws is classified like a handler's error", async (place) => {
  const errors = [timeout, new Error('Something is wrong'), new RangeError()]
  const local = await scene({
    ...throwingIn[place](() => (errors.length > 0 ? failing(errors.shift())() : undefined)),
    classify: (error) => (error instanceof RangeError ? 'locked' : undefined),
    policy: { invalid: { giveUp: 'discard' } },
  })
  await local.run(payload)
  expect(local.outcomes().map((line) => line.class ?? line.status)).toEqual(['transient', 'unknown', 'locked', 'done'])
})

test('an envelope can call a body invalid', async () => {
  const envelope = failing(new InvalidMessageError('UNSIGNED', 'It has no signature.'))
  expect((await causeOf(payload, { envelope })).error.code).toBe('UNSIGNED')
})

test('no promise from an option is taken for a value', async () => {
  const local = await scene({
    schema: z.object({ id: z.string().default('none'), quantity: z.int().default(0) }),
    envelope: async (body) => body.inner,
    key: async ({ id }) => id,
    subject: async ({ id }) => `about-${id}`,
    version: async ({ quantity }) => quantity,
    classify: async () => 'locked',
    handle: failing(new Error(), 1),
  })
  await local.run({ inner: { id: 'a', quantity: 7 } })
  await local.run({ inner: { id: 'a', quantity: 7 } })
  expect(local.calls.at(-1).event).toEqual({ id: 'a', quantity: 7 })
  expect(local.outcomes()).toMatchObject([
    { class: 'locked', subject: 'about-a' },
    { status: 'done' },
    { status: 'duplicate' },
  ])
})

test('JSON nested past the limit is refused', async () => {
  const body = `{"id":"a","deep":${'['.repeat(400_000)}${']'.repeat(400_000)}}`
  expect((await causeOf(body)).error.message).toContain('256 levels')
})

const big = '{"id":"a","n":9007199254740993}'

test.each([z.number(), z.coerce.number()])('an integer that would be rounded never arrives as a number', async (n) => {
  const cause = await causeOf(big, { schema: z.object({ n }) })
  expect(cause).toMatchObject({ paths: ['n'], error: { message: expect.stringContaining('z.coerce.bigint()') } })
})

test.each([
  [{ n: z.bigint() }, { n: 9007199254740993n }],
  [{ n: z.coerce.string() }, { n: '9007199254740993' }],
  [{ id: z.string() }, { id: 'a' }],
])('a schema can read a long integer exactly, or drop it', async (shape, event) => {
  const local = await scene({ schema: z.object(shape) })
  await local.run(big)
  expect(local.calls.map((call) => call.event)).toEqual([event])
})

test.each([
  '{"reprieve.carrier":1',
  '{"reprieve.carrier":2,"id":"a","generation":1}',
  '{"reprieve.carrier":1,"message":{"id":"a","body":7}}',
  replayCarrier('../../other', 1),
  carrierFor({ id: 'made-up', body: '{"id":"a"}', attributes: {}, sentAt: 1 }, 0),
])('the false carrier %s is just invalid', async (body) => {
  expect((await causeOf(body)).error.code).toBe('CARRIER')
})

test("a false carrier with a waiting message's id does that message no harm", async () => {
  const local = await scene({ handle: failingFor('a', new LockedError(), 1) })
  const id = await local.send(payload)
  await local.advance('1s')
  await local.send(carrierFor({ id, body: '{"id":"forged"}', attributes: {}, sentAt: 1 }, 0))
  await local.run(replayCarrier(id, 1))
  expect(local.handled()).toEqual(['a', 'a'])
  expect((await local.causes()).map((cause) => [cause.id === id, cause.error.code])).toEqual(
    Array(2).fill([false, 'CARRIER']),
  )
})

test('an attribute of ours on a new message makes it invalid, and is kept as it came', async () => {
  const attributes = { 'reprieve.cause': text('{"format":1,"id":"other","generation":0,"class":"locked"}') }
  const local = await scene()
  const id = await local.run(payload, { attributes })
  expect(await local.operate({ action: 'show', id })).toMatchObject({ class: 'invalid', attributes })
  expect((await local.operate({ action: 'list' })).letters).toHaveLength(1)
})

test.each([
  ['a reserved attribute', JSON.stringify(payload), { attributes: { 'reprieve.x': text('x') } }],
  ['a false carrier', replayCarrier('a', 1), {}],
])('a message with %s is still invalid when Scheduler brings it back', async (_name, body, sendOptions) => {
  const local = await scene({ policy: { invalid: { attempts: 2, wait: '1m' } } })
  await local.run(body, sendOptions)
  expect([local.calls, local.statuses()]).toEqual([[], ['scheduled', 'dead']])
})

const testEvent = { Service: 'Amazon S3', Event: 's3:TestEvent', Bucket: 'b' }

test.each([
  [undefined, testEvent],
  [(body) => body.Records[0], testEvent],
  [(body) => JSON.parse(body.Message).Records[0], { ...sns, Message: JSON.stringify(testEvent) }],
])("S3's test event is acknowledged under the envelope %s", async (envelope, body) => {
  const local = await scene({ envelope })
  await local.run(body)
  expect(local.statuses()).toEqual(['discarded'])
})

test('a fallback does not run for a message that the ledger refuses', async () => {
  const fallback = vi.fn(() => 'done')
  const local = await scene({ key: ({ id }) => id, policy: { conflict: { fallback } } })
  await local.run({ id: 'a', n: 1 })
  await local.run({ id: 'a', n: 2 })
  expect([local.statuses(), fallback.mock.calls]).toEqual([['done', 'dead'], []])
})
