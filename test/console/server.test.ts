import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises'
import { request } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { buildConsole } from '../../lib/console/build.ts'
import { startConsole } from '../../lib/console/server.ts'

const operate = vi.fn(async (asked) => ({ asked }))
const writable = await startConsole({ operate, title: 'Shop', port: 0 })
const readOnly = await startConsole({ operate, readOnly: true, port: 0 })
const tokenOf = ({ url }) => new URL(url).hash.replace('#token=', '')

beforeEach(() => void operate.mockClear())
afterAll(() => Promise.all([writable.close(), readOnly.close()]))

/** Through node:http, because fetch will not set Host. */
function ask(server, body, headers = {}, path = '/api/operate') {
  const all = Object.entries({ authorization: `Bearer ${tokenOf(server)}`, ...headers }).filter(([, value]) => value)
  const options = { method: body === undefined ? 'GET' : 'POST', headers: Object.fromEntries(all), path, agent: false }
  return new Promise<{ status; headers; text }>((resolve, reject) => {
    request(server.url, options, async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, text: await text(response) }),
    )
      .on('error', reject)
      .end(typeof body === 'string' ? body : JSON.stringify(body))
  })
}

test('a request from the page reaches the replay function as it is, and its answer is not cached', async () => {
  const asked = { action: 'replay', ids: ['a'], body: '{"n":9007199254740993}\r\n' }
  const response = await ask(writable, asked, { origin: new URL(writable.url).origin })
  expect(JSON.parse(response.text)).toEqual({ asked })
  expect(response.headers['cache-control']).toBe('no-store')
})

test.each([
  ['no token', { authorization: undefined }, 401],
  ['the token of another run', { authorization: `Bearer ${tokenOf(readOnly)}` }, 401],
  ['another origin', { origin: 'https://example.com' }, 403],
  ['another port as its origin', { origin: new URL(readOnly.url).origin }, 403],
  ['an opaque origin', { origin: 'null' }, 403],
  ['another host name', { host: `example.com:${new URL(writable.url).port}` }, 403],
])('a request with %s is refused', async (_name, headers, status) => {
  expect((await ask(writable, {}, headers)).status).toBe(status)
  expect((await ask(writable, undefined, headers, '/api/session')).status).toBe(status)
  expect(operate).not.toHaveBeenCalled()
})

test('the page is served on loopback under a strict policy, and holds neither the token nor the title', async () => {
  const page = await ask(writable, undefined, { authorization: undefined }, '/letters/a')
  expect(new URL(writable.url).hostname).toBe('127.0.0.1')
  expect(page.headers['content-security-policy']).toMatch(/^default-src 'none'; script-src 'self';/)
  expect(page.headers['content-security-policy']).not.toContain('unsafe')
  expect(page.text).toContain('/assets/main.js')
  expect(page.text).not.toMatch(new RegExp(`${tokenOf(writable)}|Shop`))
  expect((await ask(writable, undefined, {}, '/assets/..%2Fserver.ts')).status).toBe(404)
})

test.each([
  { action: 'replay', all: true },
  { action: 'replay', all: true, dryRun: 'true' },
  { action: 'discard', all: true, dryRun: true },
  { action: 'restore' },
  { action: 'resume' },
  { action: 'cancel' },
  { action: 'sweep' },
  { action: 'not-yet-invented' },
  { action: ['list'] },
])('a read-only console refuses %j', async (asked) => {
  expect(await ask(readOnly, asked)).toMatchObject({ status: 403, text: expect.stringContaining('read-only') })
  expect(operate).not.toHaveBeenCalled()
})

test.each([{}, { action: 'list' }, { action: 'replay', all: true, dryRun: true }])(
  'a read-only console passes %j',
  async (asked) => {
    expect(JSON.parse((await ask(readOnly, asked)).text)).toEqual({ asked })
  },
)

test.each(['{oops', 'null', '[]', ''])('the request %j is refused as not an object', async (body) => {
  expect((await ask(writable, body)).status).toBe(400)
  expect(operate).not.toHaveBeenCalled()
})

test('a request that Lambda would refuse for its size is refused unread', async () => {
  const response = await ask(writable, '{}', { 'content-length': String(7 * 2 ** 20) })
  expect(response).toMatchObject({ status: 413, text: expect.stringContaining('6 MB') })
})

test("the replay function's error reaches the page in its own words", async () => {
  operate.mockRejectedValueOnce(new Error('Your session has expired.'))
  expect(await ask(writable, {})).toMatchObject({
    status: 502,
    text: '{"name":"Error","message":"Your session has expired."}',
  })
})

test('a port that is taken names the fix', async () => {
  const port = Number(new URL(writable.url).port)
  await expect(startConsole({ operate, port })).rejects.toThrow(/EADDRINUSE.*--port/)
})

test('the built page keeps the editor apart, and carries the licences of what it bundles', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'console-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  await buildConsole(folder)
  const read = (name) => readFile(join(folder, name), 'utf8')
  const editors = (await readdir(folder)).find((name) => name.startsWith('editors'))

  expect(await read(editors)).toContain('cm-scroller')
  expect(await read('main.js')).not.toContain('cm-scroller')
  for (const name of ['preact', '@codemirror/view', '@lezer/lr', 'jsonc-parser']) {
    expect(await read('LICENSES.txt')).toMatch(new RegExp(`=== ${name} ===[^=]+Permission is hereby granted`))
  }
})

test('consoles take the usual port, and a second one on the machine takes a free port', async () => {
  const [first, second] = [await startConsole({ operate }), await startConsole({ operate })]
  onTestFinished(() => Promise.all([first.close(), second.close()]))
  expect(new URL(second.url).port).not.toBe(new URL(first.url).port)
  await expect(startConsole({ operate, port: 7377 })).rejects.toThrow('EADDRINUSE')
  expect((await ask(second, {})).status).toBe(200)
})
