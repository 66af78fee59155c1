import { consumer, LockedError, RejectedError, route } from 'sqs-reprieve'
import { expect, test, vi } from 'vitest'
import * as z from 'zod'
import { failing, text, watch } from '../scenarios/scene.ts'

const Created = z.object({ orderId: z.string(), total: z.int() })
const Cancelled = z.object({ orderId: z.string() })
const created = { type: 'created', orderId: 'o', total: 3 }
const cancelled = { type: 'cancelled', orderId: 'o' }
const byOrder = ({ orderId }) => orderId
const eventbridge = ({ type, ...detail }, id = 'e-1') => ({ id, 'detail-type': type, detail })
const sns = (inner) => ({ Type: 'Notification', MessageId: 'n-1', Message: JSON.stringify(inner) })

async function orders({ onCreated, onCancelled, ...options } = {}) {
  const calls = []
  const routeFor = (name, schema, { handle = () => {}, ...own } = {}) =>
    route({ schema, ...own, handle: (event) => calls.push([name, event]) && handle() })
  const routes = {
    created: routeFor('create', Created, onCreated),
    cancelled: routeFor('cancel', Cancelled, onCancelled),
  }
  return Object.assign(await watch(consumer({ routes, ...options })), { calls })
}

test.each([
  ['the payload', {}, (event) => [event]],
  ['EventBridge inside SNS', { envelope: ['sns', 'eventbridge'] }, (event) => [sns(eventbridge(event))]],
  ['a CloudEvent', { envelope: 'cloudevents' }, ({ type, ...data }) => [{ specversion: '1.0', type, data }]],
  [
    'the option',
    { type: (_payload, { message }) => message.attributes.kind.StringValue },
    (event) => [{ ...event, type: 'other' }, { attributes: { kind: text(event.type) } }],
  ],
])('each event goes to the route for the type in %s', async (_name, options, sent) => {
  const local = await orders(options)
  for (const event of [created, cancelled]) await local.run(...sent(event))
  expect(local.calls).toEqual([
    ['create', { orderId: 'o', total: 3 }],
    ['cancel', { orderId: 'o' }],
  ])
  expect(local.outcomes().map(({ eventType }) => eventType)).toEqual(['created', 'cancelled'])
})

test.each(['shipped', 'constructor'])('the type %s, which has no route, is a letter that says so', async (type) => {
  const local = await orders()
  await local.run({ type })
  expect(await local.causes()).toMatchObject([{ class: 'invalid', eventType: type, error: { code: 'NO_ROUTE' } }])
  expect((await local.operate({})).groups).toMatchObject([{ error: `No route for ${type}` }])
})

test("otherwise: 'ignore' acknowledges a type with no route, and never a message with no type", async () => {
  const local = await orders({ otherwise: 'ignore' })
  for (const body of [{ type: 'shipped' }, { orderId: 'o' }, sns(created)]) await local.run(body)
  expect(local.outcomes()).toMatchObject([
    { status: 'ignored', level: 'INFO' },
    { status: 'dead', error: expect.stringContaining('NO_TYPE') },
    { status: 'dead', error: expect.stringContaining("Set envelope: 'sns'") },
  ])
})

test("a route's own key is scoped to it", async () => {
  const local = await orders({ onCreated: { key: byOrder }, onCancelled: { key: byOrder } })
  for (const event of [created, cancelled, created]) await local.run(event)
  expect(local.statuses()).toEqual(['done', 'done', 'duplicate'])
})

test('a team that adopts routes forgets no finished key', async () => {
  const handle = vi.fn()
  let handler = consumer({ schema: Created, key: byOrder, handle })
  const local = await watch((event, context) => handler(event, context))
  await local.run(created)
  handler = consumer({ key: byOrder, routes: { created: route({ schema: Created, handle }) } })
  await local.run(created)
  expect(local.statuses()).toEqual(['done', 'duplicate'])
})

test('under one key, the same payload with another type is a conflict', async () => {
  const local = await orders({ key: byOrder, type: (_payload, { message }) => message.attributes.kind.StringValue })
  for (const kind of ['created', 'cancelled']) await local.run(created, { attributes: { kind: text(kind) } })
  expect(local.outcomes()).toMatchObject([{ status: 'done' }, { class: 'conflict' }])
})

test('routes share their subjects and versions', async () => {
  const local = await orders({
    subject: byOrder,
    onCreated: { version: () => 1, handle: failing(new LockedError(), 1) },
    onCancelled: { version: () => 2 },
  })
  await local.send(created)
  await local.advance('1s')
  await local.run(cancelled)
  expect(local.statuses()).toEqual(['scheduled', 'done', 'stale'])
})

test("a route's policy and classify are laid over the consumer's", async () => {
  const local = await orders({
    policy: { locked: { attempts: 2, wait: '1m' }, transient: { wait: '1m' } },
    classify: () => 'locked',
    onCreated: { handle: failing(new Error()), policy: { locked: { wait: '5m' }, invalid: { giveUp: 'discard' } } },
    onCancelled: { handle: failing(new Error()), classify: () => 'transient', policy: { transient: { attempts: 1 } } },
  })
  const start = local.now()
  for (const event of [created, cancelled, { type: 'created' }, { type: 'cancelled' }]) await local.run(event)
  expect(local.outcomes().map((line) => `${line.class} ${line.status}`)).toEqual([
    'locked scheduled',
    'locked dead',
    'transient dead',
    'invalid discarded',
    'invalid dead',
  ])
  expect(local.now() - start).toBe(300_000)
})

test("a dry run and a patch go by the letter's route", async () => {
  const local = await orders({
    envelope: ['sns', 'eventbridge'],
    onCancelled: { handle: failing(new RejectedError(), 1) },
  })
  const id = await local.run(sns(eventbridge({ ...created, total: '3' })))
  await local.run(sns(eventbridge(cancelled)))
  const { letters } = await local.operate({ action: 'replay', all: true, dryRun: true })
  expect(letters.map(({ outcome }) => outcome).sort()).toEqual(['invalid', 'would-run'])
  await local.operate({ action: 'replay', ids: [id], patch: [{ op: 'replace', path: '/total', value: 3 }] })
  await local.settle()
  expect(local.calls.at(-1)).toEqual(['create', { orderId: 'o', total: 3 }])
})

const some = route({ schema: Cancelled, handle() {} })

test.each([
  [{ routes: {} }, 'a route() for each type'],
  [{ routes: { a: { schema: Cancelled, handle() {} } } }, 'a route() for each type'],
  [{ routes: { a: (event) => event } }, 'a route() for each type'],
  [{ routes: { a: some }, schema: Cancelled }, 'schema belongs inside each route()'],
  [{ routes: { a: some }, otherwise: 'drop' }, "'dead-letter' or 'ignore'"],
  [{ schema: Cancelled, handle() {}, otherwise: 'ignore' }, 'otherwise needs routes'],
  [{ routes: { a: route({ schema: Cancelled }) } }, 'The route "a": handle is missing'],
  [{ routes: { a: route({ ...some(), ledger: 'none' }) } }, 'The route "a"'],
  [{ routes: { a: route({ ...some(), version: () => 1 }) } }, 'The route "a": version needs subject'],
  [{ routes: { a: route({ ...some(), policy: { crashed: {} } }) } }, 'set policy.crashed beside routes'],
])('wrong routes fail at start-up, and the error names the fix (%#)', (options, message) => {
  expect(() => consumer(options)).toThrow(message)
})

test("a type function reads SNS's attributes, with or without raw delivery", async () => {
  const seen = []
  function type(_payload, { message, envelope }) {
    seen.push(envelope.attributes)
    return (envelope.attributes ?? message.attributes).eventType?.StringValue
  }
  const local = await orders({ envelope: ['sns', 'eventbridge'], type })
  const MessageAttributes = { eventType: { Type: 'String', Value: 'created' }, blob: { Type: 'Binary', Value: 'AP8=' } }
  await local.run({ ...sns(eventbridge(created)), MessageAttributes })
  await local.run(cancelled, { attributes: { eventType: text('cancelled') } })

  expect(local.calls.map(([route]) => route)).toEqual(['create', 'cancel'])
  const blob = { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255) }
  expect(seen).toEqual([{ eventType: text('created'), blob }, undefined])
})
