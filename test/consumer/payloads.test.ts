import { gunzipSync, gzipSync } from 'node:zlib'
import middy from '@middy/core'
import { type } from 'arktype'
import fc from 'fast-check'
import { parseBody, RejectedError } from 'sqs-reprieve'
import * as v from 'valibot'
import { expect, test, vi } from 'vitest'
import * as z from 'zod'
import * as mini from 'zod/mini'
import { openBody } from '../../lib/message/envelopes.ts'
import { findPayload } from '../../lib/message/payload-pointer.ts'
import { applyPatch } from '../../lib/operator/fix/patch.ts'
import { failing, scene, schema, text } from '../scenarios/scene.ts'

const sns = (Message) => ({
  Type: 'Notification',
  MessageId: 'n-1',
  Message: typeof Message === 'string' ? Message : JSON.stringify(Message),
})
const eventbridge = (detail) => ({ id: 'e-1', 'detail-type': 'Placed', detail })
const cloudevent = (data_base64) => ({ specversion: '1.0', id: 'c-1', type: 'placed', data_base64 })
const payload = { id: 'a' }
const fromCsv = (line) => ({ id: line.split(',')[0] })
const gzipped = gzipSync(JSON.stringify(payload)).toString('base64')
const gunzip = async (encoded) => JSON.parse(gunzipSync(Buffer.from(encoded, 'base64')).toString())

test.each([
  ['two layers', { envelope: ['sns', 'eventbridge'] }, sns(eventbridge(payload))],
  ['a layer that is missing', { envelope: ['sns', 'eventbridge'] }, eventbridge(payload)],
  [
    'an async function among layers',
    { envelope: ['sns', async ({ Records }) => Records[0]] },
    sns({ Records: [payload] }),
  ],
  ['CSV', { decode: fromCsv }, 'a,1'],
  ['CSV in SNS', { envelope: 'sns', decode: fromCsv }, sns('a,1')],
  ["CSV under SNS's raw delivery", { envelope: 'sns', decode: fromCsv }, 'a,1'],
  ['gzip in a CloudEvent', { envelope: 'cloudevents', decode: gunzip }, cloudevent(gzipped)],
  [
    'a pointer in EventBridge',
    { envelope: 'eventbridge', decode: (json) => ({ id: JSON.parse(json).key }) },
    eventbridge({ key: 'a' }),
  ],
])('the payload is read from %s', async (_name, options, body) => {
  const local = await scene(options)
  await local.run(body)
  expect(local.calls.map(({ event }) => event)).toEqual([payload])
})

test.each([undefined, 'sns', 'eventbridge'])(
  'EventBridge inside SNS, with the envelope %s, advises the list',
  async (envelope) => {
    const local = await scene({ envelope, schema: z.strictObject({ id: z.string() }) })
    await local.run(sns(eventbridge(payload)))
    expect(local.outcomes()[0].error).toContain(
      "an EventBridge event inside an SNS notification. Set envelope: ['sns', 'eventbridge'].",
    )
  },
)

test('decode gets the message and the signal, and what it throws is classified', async () => {
  const fail = failing(Object.assign(new Error(), { code: 'ECONNRESET' }), 1)
  const decode = (_text, { message, signal }) =>
    fail() ?? { id: message.attributes.id.StringValue, aborted: signal.aborted }
  const local = await scene({ decode })
  await local.run('anything', { attributes: { id: text('a') } })
  expect(local.outcomes()).toMatchObject([{ class: 'transient' }, { status: 'done' }])
  expect(local.calls[0].event).toEqual({ id: 'a', aborted: false })
})

test('decoded payloads that are not JSON are still told apart under one key', async () => {
  const local = await scene({ schema: z.any(), key: () => 'k', decode: (line) => new Map([['line', line]]) })
  for (const line of ['a', 'a', 'b']) await local.run(line)
  expect(local.statuses()).toEqual(['done', 'duplicate', 'dead'])
})

test('parseBody decodes too', async () => {
  const decode = (line, { message }) => ({ id: `${message.id}:${line}` })
  const handler = middy(({ body }) => body).use(parseBody(schema, { decode }))
  expect(await handler({ messageId: 'm', body: 'a' }, {})).toEqual({ id: 'm:a' })
})

test('a key, a subject and a version can come from the envelope or an attribute', async () => {
  const local = await scene({
    envelope: ['sns', 'eventbridge'],
    key: (_event, { envelope }) => envelope.id,
    subject: (_event, { envelope, message }) => `${envelope.type}/${message.attributes.tenant.StringValue}`,
    version: (_event, { message }) => Number(message.attributes.version.StringValue),
  })
  const attributes = { tenant: text('t'), version: text('1', 'Number') }
  for (const MessageId of ['1', '2']) await local.run({ ...sns(eventbridge(payload)), MessageId }, { attributes })
  expect(local.outcomes()).toMatchObject([
    { status: 'done', subject: 'Placed/t', eventType: 'Placed' },
    { status: 'duplicate' },
  ])
})

const wrong = { id: 7 }

test.each([
  ['two layers', { envelope: ['sns', 'eventbridge'] }, sns(eventbridge(wrong))],
  ['base64 inside SNS', { envelope: ['sns', 'cloudevents'] }, sns(cloudevent(btoa(JSON.stringify(wrong))))],
  ['a function', { envelope: (body) => body.Records[1] }, { Records: [wrong, wrong] }],
  ['a function that returns text', { envelope: (body) => body['a/b'] }, { 'a/b': JSON.stringify(wrong) }],
  ['a function that parses', { envelope: (body) => JSON.parse(body.Message).data }, sns({ data: wrong })],
  ['decode', { decode: (json) => JSON.parse(json).data }, { data: wrong }],
])('under %s, a patch applies at the failing path', async (_name, options, body) => {
  const local = await scene(options)
  const id = await local.run(body)
  const [{ paths }] = await local.causes()
  await local.operate({ action: 'replay', ids: [id], patch: [{ op: 'replace', path: `/${paths[0]}`, value: 'a' }] })
  await local.settle()
  expect(local.calls.map(({ event }) => event)).toEqual([payload])
})

test('wherever a function finds the payload, a patch reaches it', async () => {
  const step = fc.record({ key: fc.string(), asText: fc.boolean() })
  const property = fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 4 }), async (steps) => {
    const body = JSON.stringify(
      steps.reduceRight((inner, { key, asText }) => ({ [key]: asText ? JSON.stringify(inner) : inner }), wrong),
    )
    const envelope = (outer) =>
      steps.reduce((holder, { key, asText }) => (asText ? JSON.parse(holder[key]) : holder[key]), outer)
    const root = findPayload(body, await openBody(body, [envelope]))
    expect(envelope(JSON.parse(applyPatch(body, [{ op: 'replace', path: '/id', value: '"a"' }], root)))).toEqual(
      payload,
    )
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

test('a body that is not JSON can be replaced whole', async () => {
  const local = await scene({ decode: fromCsv, handle: ({ id }) => id === 'typo' && failing(new RejectedError())() })
  const id = await local.run('typo,1')
  const patched = await local.operate({
    action: 'replay',
    ids: [id],
    dryRun: true,
    patch: [{ op: 'remove', path: '/id' }],
  })
  expect(patched.letters).toMatchObject([
    { outcome: 'patch-failed', reason: expect.stringContaining('whole new "body"') },
  ])
  await local.operate({ action: 'replay', ids: [id], body: 'a,1' })
  await local.settle()
  expect(local.handled()).toEqual(['typo', 'a'])
})

const SCHEMAS = {
  'zod/mini': mini.object({
    id: mini.string(),
    total: mini.number({ error: ({ input }) => `${input} is no number` }),
    byEmail: mini.record(mini.string(), mini.array(mini.object({ count: mini.number() }))),
  }),
  Valibot: v.objectAsync({
    id: v.pipeAsync(
      v.string(),
      v.checkAsync(async () => true),
    ),
    total: v.number(),
    byEmail: v.record(v.string(), v.array(v.object({ count: v.number() }))),
  }),
  ArkType: type({
    id: 'string',
    total: type('unknown').narrow((total, ctx) => total === 1 || ctx.reject({ message: `${total} is no number` })),
    byEmail: { '[string]': type({ count: '1 | 2' }).array() },
  }),
}

test.each(Object.keys(SCHEMAS))('a schema of %s parses, names its failing paths, and logs no payload', async (name) => {
  const local = await scene({ schema: SCHEMAS[name] })
  const good = { id: 'a', total: 1, byEmail: { 'a@example.com': [{ count: 1 }] } }
  await local.run(good)
  const id = await local.run({ total: 'secret', byEmail: { 'secret@example.com': [{ count: 'secret' }] } })
  expect(local.calls.map(({ event }) => event)).toEqual([good])
  expect((await local.causes())[0].paths.sort()).toEqual(['byEmail.*.0.count', 'id', 'total'])
  const attributes = (await local.deadLetterQueue()).map((each) => each.MessageAttributes)
  expect(JSON.stringify([local.logs(), attributes, (await local.operate({})).groups])).not.toContain('secret')
  const { issues } = (await local.operate({ action: 'show', id })).cause.error
  expect(issues.find(({ path }) => path === 'total').message).toContain('secret')
})

test.each([
  ['a refinement', (count) => z.string().refine(count)],
  ['a refinement that only returns a promise', (count) => z.string().refine(() => count())],
  ['a superRefine', (count) => z.string().superRefine(count)],
  ['a transform', (count) => z.string().transform(count).optional()],
  ['a codec', (count) => z.codec(z.string(), z.any(), { decode: count, encode: String })],
  ['a lazy schema', (count) => z.lazy(() => z.string().refine(count))],
  ['zod/mini', (count) => mini.string().check(mini.refine(count))],
])('on a large body too, the async function of %s runs once', async (_name, schemaWith) => {
  let calls = 0
  const schema = z.object({ when: z.array(z.object({ error: schemaWith(async () => ++calls) })) })
  await middy().use(parseBody(schema))({ body: JSON.stringify({ when: [{ error: 'x'.repeat(10_000) }] }) }, {})
  expect(calls).toBe(1)
})

test.each([
  [
    'zod',
    z.object({ def: z.string().min(1).regex(/x/), count: z.int().positive().default(1), at: z.iso.date().optional() }),
  ],
  ['zod/mini', mini.object({ def: mini.string().check(mini.minLength(1), mini.startsWith('x')) })],
])(
  "a large body gets the compiled parser of %s if the schema holds none of the team's functions",
  async (_, schema) => {
    const compiled = vi.spyOn(schema['~standard'], 'validate')
    const parse = (def) => middy().use(parseBody(schema))({ body: JSON.stringify({ def }) }, {})
    await parse('x')
    expect(compiled).not.toHaveBeenCalled()
    await parse('x'.repeat(10_000))
    expect(compiled).toHaveBeenCalledOnce()
  },
)
