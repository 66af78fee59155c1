import { once } from 'node:events'
import { createServer } from 'node:http'
import { DynamoDB } from '@aws-sdk/client-dynamodb'
import axios from 'axios'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { classify } from '../../lib/policy/classify.ts'

const server = createServer((request, response) => {
  const [, what] = request.url.split('/')
  if (what === 'hang') return
  if (what === 'reset') return request.socket.destroy()
  if (what === 'cut') return response.writeHead(200, { 'content-length': 9 }).write('x', () => request.socket.end())
  if (what === 'throttle') return response.writeHead(400).end('{"__type":"x#ProvisionedThroughputExceededException"}')
  response.writeHead(Number(what), { 'Retry-After': '30' }).end('{}')
})
let origin: string
let closedOrigin: string

async function listen(listener) {
  await once(listener.listen(0, '127.0.0.1'), 'listening')
  return `http://127.0.0.1:${listener.address().port}`
}

beforeAll(async () => {
  origin = await listen(server)
  const closed = createServer()
  closedOrigin = await listen(closed)
  closed.close()
})

afterAll(() => server.close().closeAllConnections())

const failureOf = (call) =>
  call.then(
    () => expect.unreachable(),
    (error) => classify(error, Date.now()),
  )

const clients = {
  async fetch(url, signal) {
    const response = await fetch(url, { signal })
    if (!response.ok) throw response
    return response.text()
  },
  axios: (url, signal) => axios.get(url, { signal, proxy: false }),
}

describe.each(Object.entries(clients))('%s', (_, get) => {
  test.each([
    [423, 'locked'],
    [401, 'transient'],
    [408, 'transient'],
    [429, 'transient'],
    [500, 'transient'],
    [503, 'transient'],
    [400, 'unknown'],
    [404, 'unknown'],
  ])('a %i is %s, with its Retry-After', async (status, failureClass) => {
    const expected = { class: failureClass, code: `HTTP_${status}`, retryAfterMs: 30_000 }
    expect(await failureOf(get(`${origin}/${status}`))).toEqual(expected)
  })

  test('a refused connection is transient', async () => {
    expect(await failureOf(get(closedOrigin))).toEqual({ class: 'transient', code: 'ECONNREFUSED' })
  })

  test.each(['reset', 'cut'])('a connection that is %s is transient', async (how) => {
    expect(await failureOf(get(`${origin}/${how}`))).toMatchObject({ class: 'transient' })
  })

  test('a signal that times out is transient', async () => {
    const failure = await failureOf(get(`${origin}/hang`, AbortSignal.timeout(20)))
    expect(failure).toEqual({ class: 'transient', code: 'TimeoutError' })
  })

  test("an abort by the handler's own timer is transient", async () => {
    expect(await failureOf(get(`${origin}/hang`, AbortSignal.abort()))).toMatchObject({ class: 'transient' })
  })
})

test("axios's own timeout is transient", async () => {
  const failure = await failureOf(axios.get(`${origin}/hang`, { timeout: 20, proxy: false }))
  expect(failure).toEqual({ class: 'transient', code: 'ECONNABORTED' })
})

test.each([
  ['throttle', { class: 'transient', code: 'ProvisionedThroughputExceededException' }],
  ['503', { class: 'transient', code: 'HTTP_503', retryAfterMs: 30_000 }],
  ['reset', { class: 'transient', code: 'ECONNRESET' }],
])('the AWS SDK meets a %s', async (path, expected) => {
  const dynamodb = new DynamoDB({ endpoint: `${origin}/${path}`, maxAttempts: 1 })
  expect(await failureOf(dynamodb.listTables())).toEqual(expected)
})
