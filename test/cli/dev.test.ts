import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { STARTER } from '../../lib/cli/starter.ts'
import { folder, reprieve } from './command.ts'
import { ask, serve } from './serving.ts'

test("--local finds the examples' letters while dev runs, and says so when it does not", async () => {
  const env = { XDG_CACHE_HOME: folder() }
  const dev = await serve(['dev'], env)
  const { json } = await reprieve(['list', '--local', '--json'], { env })
  expect(new Set(json.letters.map((letter) => letter.class))).toEqual(
    new Set(['invalid', 'unknown', 'locked', 'conflict', 'rejected']),
  )
  expect((await reprieve(['status', '--local'], { env })).out).toMatch(/Incident in receipts.*waiting +24 messages/s)
  expect(json.letters.filter(({ consumer }) => consumer === 'billing')).toHaveLength(3)

  await (await serve(['dev'], env)).stop()
  expect((await reprieve(['status', '--local'], { env })).out).toContain('receipts')

  expect((await dev.stop()).code).toBe(0)
  expect(await reprieve(['status', '--local'], { env })).toMatchObject({
    code: 1,
    err: expect.stringContaining('not running'),
  })
})

test("dev runs a user's consumer in real time, so a letter can be fixed and replayed", async () => {
  const path = folder({
    'orders.ts': STARTER['consumer.ts'],
    'body.json': '{"eventId":"e","orderId":"o","quantity":1}\n',
  })
  const env = { XDG_CACHE_HOME: path }
  const dev = await serve(['dev', join(path, 'orders.ts')], env)
  const [{ id }] = (await reprieve(['list', '--local', '--json', '--consumer', 'orders'], { env })).json.letters
  const { json } = await reprieve(['replay', id, '--body', join(path, 'body.json'), '-y', '--local', '--json'], { env })
  expect(json.receipt.resolved).toBe(1)
  expect((await dev.stop()).out).toContain('"status":"done"')
})

test("the console's demo has letters, and signs what is done to them", async () => {
  const { url } = await serve(['console', '--demo', '--no-open', '--port', '0'])
  const [{ id }] = (await (await ask(url, { action: 'list' })).json()).letters
  const run = await (await ask(url, { action: 'discard', ids: [id], reason: 'A test' })).json()
  expect(run).toMatchObject({ taken: 1, by: expect.any(String) })
})

test('a read-only console refuses a change', async () => {
  const { url } = await serve(['console', '--demo', '--no-open', '--port', '0', '--read-only'])
  expect((await ask(url, { action: 'replay', all: true })).status).toBe(403)
})

test('the real command starts, and exits with its code', async () => {
  const run = (...argv) => promisify(execFile)(process.execPath, ['--import', 'tsx', 'bin/reprieve.ts', ...argv])
  expect((await run('--version')).stdout).toMatch(/^\d+\.\d+\.\d+\n$/)
  await expect(run('staus')).rejects.toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean status?') })
})
