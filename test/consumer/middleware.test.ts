import { Writable } from 'node:stream'
import { Logger } from '@aws-lambda-powertools/logger'
import middy from '@middy/core'
import pino from 'pino'
import { consumer, InvalidMessageError, LockedError, parseBody, RejectedError } from 'sqs-reprieve'
import { expect, test, vi } from 'vitest'
import { failing, failingFor, scene, schema, text, watch } from '../scenarios/scene.ts'

const allWell = () => ({ batchItemFailures: [] })

test.each([
  ['replaces the response', { after: (request) => void Object.assign(request, { response: allWell() }) }],
  ['drops the response', { after: (request) => void Object.assign(request, { response: undefined }) }],
  ['empties the response', { after: (request) => void request.response.batchItemFailures.splice(0) }],
  ['answers early', { after: allWell }],
  ['swallows an error', { after: failing(new Error()), onError: allWell }],
])('a middleware that %s cannot acknowledge a failed message', async (_name, middleware) => {
  const local = await scene({ handle: failingFor('bad', new Error()) })
  expect(local.handler.use(middleware)).toBe(local.handler)
  await local.sendAll(['good', 'bad'])
  await local.advance('1s')
  expect(await local.workQueue()).toMatchObject([{ Body: '{"id":"bad"}' }])
})

test.each([
  ['answers before the batch runs', allWell],
  ['takes records out', ({ event }) => void event.Records.splice(0)],
])('a middleware that %s leaves them on the queue', async (_name, before) => {
  const local = await scene()
  local.handler.before(before)
  await local.send({ id: 'a' })
  await local.advance('1s')
  expect([local.calls.length, local.depths().workQueue]).toEqual([0, 1])
})

test('a middleware wraps the whole batch, and cannot change what is dead-lettered', async () => {
  const sizes = []
  const local = await scene({ handle: failing(new RejectedError()) })
  local.handler.before(({ event }) => {
    sizes.push(event.Records.length)
    for (const record of event.Records) record.body = JSON.parse(record.body)
  })
  await local.sendAll(['a', 'b'])
  await local.settle()
  expect(sizes).toEqual([2])
  expect((await local.deadLetterQueue()).map(({ Body }) => Body).sort()).toEqual(['{"id":"a"}', '{"id":"b"}'])
})

const parseBodies = ({ event }) => {
  for (const record of event.Records) record.body = JSON.parse(record.body)
}

test.each([
  ['throws', { before: parseBodies }, {}],
  ['throws on a FIFO queue', { before: parseBodies }, { fifo: true }],
  ['throws, and another swallows the error,', { before: parseBodies, onError: allWell }, {}],
])('when a middleware %s over one body, only that message fails, with that error', async (_name, middleware, kit) => {
  const local = await scene({}, kit)
  local.handler.use(middleware)
  for (const body of [{ id: 'a' }, '{oops', { id: 'b' }]) await local.send(body, { groupId: body.id ?? 'other' })
  await local.settle()
  expect(local.calls).toMatchObject([
    { id: 'a', at: 0 },
    { id: 'b', at: 0 },
  ])
  expect(await local.causes()).toMatchObject([{ class: 'unknown', attempts: 3, error: { name: 'SyntaxError' } }])
})

test('a middleware that throws on a carrier is given the message in it', async () => {
  const local = await scene({ handle: failing(new LockedError(), 1) })
  local.handler.before(({ event }) => void event.Records.map(({ body }) => JSON.parse(body).id.length))
  await local.run({ id: 'a' })
  expect(local.statuses()).toEqual(['scheduled', 'done'])
  expect(local.logs().map(({ line }) => line)).toContainEqual(
    expect.objectContaining({ level: 'WARN', error: 'TypeError' }),
  )
})

test("the handler declares two parameters, as Lambda's Node.js 24 requires", () => {
  expect(consumer({ schema, handle() {} })).toHaveLength(2)
})

test('a record with nulls where its type promises none is handled', async () => {
  const seen = []
  const handler = consumer({ schema, handle: (_event, { message }) => seen.push(message.attributes) })
  const local = await watch((event, context) => {
    const [record] = event.Records
    record.md5OfMessageAttributes = null
    record.messageAttributes.a.binaryValue = null
    return handler(event, context)
  })
  await local.run({ id: 'a' }, { attributes: { a: text('b') } })
  expect(seen).toEqual([{ a: text('b') }])
})

test("parseBody gives its own chain the parsed body, and leaves the handler's error alone", async () => {
  const error = new SyntaxError('mine')
  const handler = middy(({ body }) => (body.id === 'fail' ? Promise.reject(error) : body)).use(parseBody(schema))
  await expect(handler({ body: '{"id":"a"}' }, {})).resolves.toEqual({ id: 'a' })
  await expect(handler({ body: '{"id":"fail"}' }, {})).rejects.toBe(error)
  await expect(handler({ body: '{}' }, {})).rejects.toBeInstanceOf(InvalidMessageError)
})

test('outcomes go to a pino or a Powertools logger', async () => {
  const lines = []
  const collect = (line) => lines.push(JSON.parse(line))
  const stream = new Writable({ write: (chunk, _encoding, done) => done(void collect(chunk)) })
  const powertools = new Logger()
  vi.spyOn(powertools.console, 'info').mockImplementation(collect)
  for (const logger of [pino(stream), powertools]) {
    const local = await scene({ logger })
    const messageId = await local.run({ id: 'a' })
    expect(lines.splice(0)).toMatchObject([{ message: 'Message done', messageId, status: 'done' }])
    expect(local.outcomes()).toEqual([])
  }
})

test.each([failing(new Error()), () => Promise.reject(new Error())])(
  "a logger that throws changes no message's fate",
  async (broken) => {
    const local = await scene({ logger: { info: broken, warn: broken, error: broken } })
    await local.run({ id: 'a' })
    expect(local.statuses()).toEqual(['done'])
  },
)
