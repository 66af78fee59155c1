import { once } from 'node:events'
import { createServer } from 'node:http'
import axios from 'axios'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { reportOf } from '../../lib/message/error-report.ts'
import { classify } from '../../lib/policy/classify.ts'
import { RejectedError } from '../../lib/policy/errors.ts'
import { groupOf } from '../../lib/store/letter-group.ts'

const server = createServer((_, response) => response.writeHead(400).end('{}'))
let origin: string

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  origin = `http://127.0.0.1:${server.address().port}`
})

afterAll(() => server.close().closeAllConnections())

const error = (fields, message = 'failed') => Object.assign(new Error(message), fields)
const reported = (thrown) => reportOf(thrown, classify(thrown, 0).code)

test.each([
  ['fetch', (url) => fetch(url)],
  ['axios', (url) => axios.get(url, { validateStatus: null, proxy: false, headers: { authorization: 'secret' } })],
])('a response thrown from %s is reported by its status and its URL, without the query', async (_, get) => {
  const report = reported(await get(`${origin}/orders/7?token=secret#secret`))
  expect(report).toEqual({
    name: 'Response',
    code: 'HTTP_400',
    message: `400 Bad Request from ${origin}/orders/7`,
    foreign: true,
  })
})

test('a response that is the cause of an error is reported in its stack', async () => {
  const cause = await fetch(`${origin}/orders/7?token=secret`)
  const { stack } = reported(new RejectedError('Refused', { cause }))
  expect(stack).toMatch(new RegExp(`Caused by: 400 Bad Request from ${origin}/orders/7$`))
})

test('a password in the URL of a response is left out', () => {
  const response = { status: 400, headers: {}, config: { url: 'https://ann:secret@example.com/a' } }
  expect(reported(response).message).toBe('400 from https://example.com/a')
})

test('a plain object is reported as its JSON', () => {
  expect(reported({ status: 400, why: 'no' })).toMatchObject({ name: 'Object', message: '{"status":400,"why":"no"}' })
})

test('errors that share a status or a code, and differ in their cause, are in different groups', () => {
  const thrown = [
    error({ status: 429, code: 'insufficient_quota' }),
    error({ status: 429, code: 'rate_limit_exceeded' }),
    error({ code: 'ERR_BAD_REQUEST', response: { status: 429, data: { error: { code: 'daily_limit' } } } }),
    error({ code: 'EENVELOPE', responseCode: 454 }),
    error({ code: 'EENVELOPE', responseCode: 554 }),
  ]
  const groups = thrown.map((each) => groupOf('orders', { class: 'transient', error: reported(each) }).error)
  expect(groups).toEqual([
    'Error (HTTP_429.insufficient_quota)',
    'Error (HTTP_429.rate_limit_exceeded)',
    'Error (HTTP_429.daily_limit)',
    'Error (SMTP_454)',
    'Error (SMTP_554)',
  ])
})

test.each(['ann@example.com', 'req_8f3a91c2', '4111111111111111'])('%s is not taken for an API error code', (code) => {
  expect(reported(error({ response: { status: 400, data: { code } } })).code).toBe('HTTP_400')
})
