import { LockedError, RejectedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { failing, scene, text } from './scene.ts'

async function replayed(local) {
  await local.operate({ action: 'replay', all: true })
  await local.settle()
  expect(local.statuses().at(-1)).toBe('done')
  return local.calls.at(-1).message
}

test('a dead letter says whose it is and why it died', async () => {
  const local = await scene({ subject: ({ id }) => id, handle: failing(new RejectedError('No such product')) })
  const traceHeader = 'Root=1-5759e988-bd862e3fe1be46a994272793'
  const id = await local.run({ id: 'p-1', type: 'product.unlisted' }, { traceHeader })
  expect(await local.causes()).toMatchObject([
    {
      format: 1,
      id,
      consumer: 'consumer',
      consumerVersion: local.settings.consumerVersion,
      queue: local.settings.queueArn.split(':').at(-1),
      eventType: 'product.unlisted',
      subject: 'p-1',
      traceId: '1-5759e988-bd862e3fe1be46a994272793',
    },
  ])
  expect((await local.deadLetterQueue())[0].MessageAttributes).toMatchObject({
    'reprieve.class': text('rejected'),
    'reprieve.error': text('RejectedError: No such product'),
    'reprieve.attempts': text('1', 'Number'),
  })
})

test('attributes of every type come back through retry, DLQ and replay', async () => {
  const attributes = {
    name: text('é😀'),
    amount: text('12.5', 'Number'),
    custom: text('x', 'String.custom'),
    bytes: { DataType: 'Binary.png', BinaryValue: Uint8Array.of(0, 137, 255) },
  }
  const local = await scene({ handle: failing(new LockedError(), 2), policy: { locked: { attempts: 2 } } })
  const id = await local.run({ id: 'a' }, { attributes })
  expect((await local.deadLetterQueue())[0].MessageAttributes).toMatchObject(attributes)
  expect(await replayed(local)).toEqual({ id, body: '{"id":"a"}', attributes })
})

const withAttributes = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`a${n}`, text(`${n}`)]))
const ofSize = (bytes) => `{"id":"${'x'.repeat(bytes - 9)}"}`

test.each([
  ['9 attributes', '{"id":"a"}', withAttributes(9)],
  ['10 attributes', '{"id":"a"}', withAttributes(10)],
  ['100 bytes to spare', ofSize(1_048_476), {}],
  ['no byte to spare', ofSize(1_048_576), {}],
])('a message with %s is one letter with its cause, and its replay is exact', async (_name, body, attributes) => {
  const error = Object.assign(new RejectedError('No'), { stack: 'at somewhere\n'.repeat(4000) })
  const local = await scene({ handle: failing(error, 2) })
  const id = await local.run(body, { attributes })
  expect((await local.deadLetterQueue()).map(({ Body }) => Body === body)).toEqual([true])
  await local.operate({ action: 'replay', all: true })
  await local.settle()
  expect((await local.operate({ action: 'list' })).letters).toMatchObject([{ id, class: 'rejected', replays: 1 }])
  expect(await replayed(local)).toEqual({ id, body, attributes })
})

const circular = {}
circular.cause = circular
const hostile = new Proxy({}, { get: failing(new Error('no')), getOwnPropertyDescriptor: failing(new Error('no')) })

test.each([
  ['undefined', undefined],
  ['null', null],
  ['a symbol', Symbol('s')],
  ['a bigint', 1n],
  ['an object with no prototype', Object.create(null)],
  ['a cycle', circular],
  ['a proxy that throws', { proxied: true }],
  ['an empty message', new RejectedError('')],
  ['characters that SQS refuses', new RejectedError(`\u0000\u001b[31m\ud83d\uffff${'😀'.repeat(5000)}`)],
])('a handler that throws %s gets a dead letter', async (_name, thrown) => {
  const local = await scene({ handle: failing(thrown?.proxied ? hostile : thrown) })
  await local.run({ id: 'a' })
  expect(await local.causes()).toMatchObject([{ class: thrown instanceof RejectedError ? 'rejected' : 'unknown' }])
})

test("a payload and a foreign error's text reach the operator, but neither the log nor the attributes", async () => {
  const local = await scene({ handle: failing(new Error('postgres://app:hunter2@db refused')) })
  const id = await local.send({ id: 'a', card: '4111-secret' })
  await local.send({ id: 7, card: '4111-secret' })
  await local.run('4111-secret')
  const inTheClear = JSON.stringify([
    local.logs(),
    (await local.deadLetterQueue()).map((each) => each.MessageAttributes),
  ])
  expect(inTheClear).not.toMatch(/hunter2|secret/)
  const { cause } = await local.operate({ action: 'show', id })
  expect(cause.error).toMatchObject({
    message: 'postgres://app:hunter2@db refused',
    stack: expect.stringContaining('evidence.test'),
  })
})

test("neither a record's keys nor a custom message reach the log, the attributes or the group", async () => {
  const schema = z.object({
    contacts: z.record(z.email(), z.object({ phone: z.string() })),
    card: z.string().max(4, { error: ({ input }) => `${input} is too long` }),
  })
  const local = await scene({ schema })
  const id = await local.run({ contacts: { 'secret@example.com': {} }, card: '4111-secret' })
  await local.run({ contacts: { 'other.secret@example.com': {} }, card: '' })
  const attributes = (await local.deadLetterQueue()).map((each) => each.MessageAttributes)
  const { groups } = await local.operate({})
  expect(JSON.stringify([local.logs(), attributes, groups])).not.toContain('secret')
  expect(groups).toMatchObject([{ error: 'contacts.*.phone' }])
  expect(local.outcomes()[0].error).toContain('contacts.*.phone: expected string, received undefined; card: is too big')
  expect((await local.operate({ action: 'show', id })).cause.error.issues).toMatchObject([
    { path: 'contacts.secret@example.com.phone' },
    { path: 'card', message: '4111-secret is too long' },
  ])
})

test('one id finds all the log lines of a message', async () => {
  const policy = { locked: { attempts: 3 } }
  const local = await scene({ subject: ({ id }) => id, handle: failing(new LockedError('Busy')), policy })
  const attributes = { correlationId: text('c-1'), traceparent: text(`00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`) }
  const messageId = await local.run({ id: 'p-1', eventType: 'unlisted', schemaVersion: 2 }, { attributes })
  const shared = {
    messageId,
    eventType: 'unlisted',
    schemaVersion: '2',
    subject: 'p-1',
    traceId: 'a'.repeat(32),
    correlationId: 'c-1',
    queue: expect.any(String),
    class: 'locked',
    durationMs: expect.any(Number),
    timestamp: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/),
  }
  expect(local.outcomes()).toMatchObject([
    { ...shared, status: 'scheduled', attempt: 1, redelivered: false },
    { ...shared, status: 'scheduled', attempt: 2, redelivered: true },
    { ...shared, status: 'dead', attempt: 3, redelivered: true },
  ])
})

test('a batch in which everything fails returns normally, with one metrics line that shows it', async () => {
  const errors = []
  const onEvent = (event) => event.type === 'returned' && errors.push(event.error)
  const local = await scene({ handle: failing(new Error()) }, { onEvent })
  await local.sendAll(['a', 'b', 'c'])
  await local.advance('1s')
  expect(errors).toEqual([undefined])
  const metrics = local.logs().flatMap(({ line }) => (line._aws ? [line] : []))
  expect(metrics).toMatchObject([{ Consumer: 'consumer', Retried: 3, 'Failures.unknown': 3 }])
  // CloudWatch bills a zero like any other value.
  expect(metrics[0]).not.toHaveProperty('Done')
  const [{ Metrics, Dimensions }] = metrics[0]._aws.CloudWatchMetrics
  expect(Object.keys(metrics[0]).sort()).toEqual(['_aws', ...Dimensions[0], ...Metrics.map(({ Name }) => Name)].sort())
})
