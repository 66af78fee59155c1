import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { STARTER } from '../../lib/cli/starter.ts'
import { folder, reprieve } from './command.ts'
import { ask, serve } from './serving.ts'

const answerTo = async (url, request) => (await ask(url, request)).json()

/** A Lambda endpoint on loopback, which the SDK finds through the environment. */
async function startLambda(answer) {
  const server = createServer(answer).listen(0, '127.0.0.1')
  await once(server, 'listening')
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`)
  onTestFinished(() => {
    vi.unstubAllEnvs()
    server.close().closeAllConnections()
  })
}

test('the console finds "reprieve dev" again after it has been restarted', async () => {
  const path = folder({ 'orders.ts': STARTER['consumer.ts'] })
  const env = { XDG_CACHE_HOME: path }
  const dev = await serve(['dev', join(path, 'orders.ts')], env)
  const { url } = await serve(['console', '--local', '--no-open', '--port', '0'], env)

  await dev.stop()
  await ask(url, {})
  expect((await answerTo(url, {})).message).toContain('"reprieve dev", which is not running')
  await serve(['dev', join(path, 'orders.ts')], env)
  expect((await answerTo(url, { action: 'count' })).count).toBe(3)
})

test('credentials that expire are read again once they have been renewed', async () => {
  const file = join(folder(), 'credentials')
  const signIn = (key) => writeFileSync(file, `[on-call]\naws_access_key_id=${key}\naws_secret_access_key=local\n`)
  let valid = 'first'
  await startLambda(({ headers }, response) => {
    if (headers.authorization.includes(`Credential=${valid}/`)) return response.end('{"summary":"Fine."}')
    response.writeHead(403, { 'x-amzn-errortype': 'ExpiredTokenException' }).end('{"message":"Expired"}')
  })
  vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', file)
  signIn('first')
  const { url } = await serve(['console', '--function', 'replay', '--profile', 'on-call', '--no-open', '--port', '0'])

  valid = 'second'
  expect((await answerTo(url, {})).message).toContain('Your AWS credentials have expired')
  signIn('second')
  expect(await answerTo(url, {})).toEqual({ summary: 'Fine.' })
})

test('a call that the page has given up on lets go of its connection to Lambda', async () => {
  const calls = []
  await startLambda((_request, response) => calls.push(response) === 1 && response.end('{}'))
  const { url } = await serve(['console', '--function', 'replay', '--no-open', '--port', '0'])
  const waiting = new AbortController()
  ask(url, {}, waiting.signal).catch(() => {})

  await vi.waitFor(() => expect(calls).toHaveLength(2), 30_000)
  waiting.abort()
  await vi.waitFor(() => expect(calls[1].closed).toBe(true), 30_000)
})

test("a colleague's address opens at the same screen, with this console's port and token", async () => {
  await startLambda((_request, response) => response.end('{}'))
  const theirs = '127.0.0.1:51234/letters?class=invalid#token=theirs'
  const { url } = await serve(['console', theirs, '--function', 'replay', '--no-open', '--port', '0'])
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/letters\?class=invalid#token=[\w-]{32}$/)
  expect((await ask(url, {})).status).toBe(200)
  expect(await reprieve(['console', 'file:///letters', '--function', 'replay'])).toMatchObject({ code: 2 })
})
