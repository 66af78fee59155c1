import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { startLocal } from 'sqs-reprieve/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { bundled } from '../../lib/local/child/runtime.ts'
import { localFunction } from '../../lib/local/function.ts'
import { functionErrors, start } from './start.ts'

const UNRULY = new URL('./fixtures/unruly.ts', import.meta.url)
const reports = (local) => local.logs().flatMap(({ line }) => (line.pid ? [line] : []))

test('a file runs in one other process, on virtual time, with all that it prints captured', async () => {
  vi.stubEnv('AWS_PROFILE', 'production')
  onTestFinished(() => vi.unstubAllEnvs())
  const local = await start(UNRULY, { env: { GREETING: 'hello' }, batchSize: 1, startAt: 1000 })
  await local.send('a')
  await local.send('b', { delaySeconds: 5 })
  await local.settle()
  const [{ pid }] = reports(local)
  expect(pid).not.toBe(process.pid)
  expect(reports(local)).toEqual([1000, 6000].map((now) => ({ pid, now, greeting: 'hello' })))
  expect(local.logs().filter(({ text }) => text === 'no line end')).toHaveLength(2)
  await local.stop()
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'))
})

test.each([
  ['throw', 'RangeError', 1, {}],
  ['exit', 'Runtime.ExitError', 2, {}],
  ['stray', 'Runtime.ExitError', 2, {}],
  ['hoard', 'Runtime.ExitError', 2, { memoryMb: 160 }],
  ['loop', 'Sandbox.Timedout', 2, { timeoutSeconds: 1 }],
])('"%s" is a %s, and the message is handled again, with %i processes in all', async (deed, error, count, options) => {
  const local = await start(UNRULY, options)
  await local.send(deed)
  await local.settle()
  expect(functionErrors(local)).toEqual([error])
  expect(new Set(reports(local).map(({ pid }) => pid)).size).toBe(count)
  expect(local.depths()).toMatchObject({ workQueue: 0, deadLetterQueue: 0 })
})

test.each([
  ['export const other = 1', 'does not export "handler"'],
  ['export const handler = 1', 'is not a function'],
  ['export const handler = (a, b, c) => {}', 'third parameter'],
  ['export const handler = () => {}; throw new Error("DATABASE_URL is not set")', 'did not load. DATABASE_URL'],
  ['export const handler = () => {}; process.exit(2)', 'exit status 2'],
])('%s is refused at the start', async (source, reason) => {
  const folder = mkdtempSync(join(tmpdir(), 'consumer-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  writeFileSync(join(folder, 'consumer.ts'), source)
  const before = { ...process.env }
  await expect(startLocal(join(folder, 'consumer.ts'))).rejects.toThrow(reason)
  expect({ ...process.env }).toEqual(before)
})

test("an error's stack names the consumer's source, and stays short", async () => {
  const local = await start(UNRULY)
  await local.send('throw')
  await local.settle()
  const { stack } = local.logs().find(({ line }) => line.errorType).line
  expect(stack).toContain('fixtures/unruly.ts:')
  expect(stack).not.toContain('base64')
})

test("a bundle runs with no kit too, on its given environment and none of this process's AWS settings", async () => {
  vi.stubEnv('AWS_PROFILE', 'production')
  onTestFinished(() => vi.unstubAllEnvs())
  const { runtime, remove } = bundled(fileURLToPath(UNRULY))
  const lines = []
  const world = { env: { GREETING: 'hello' }, now: () => 7, write: (line) => lines.push(line) }
  const { invoke, stop } = localFunction({ functionName: 'unruly', runtime, timeoutSeconds: 30, ...world })
  onTestFinished(() => [stop(), remove()])
  await invoke({ Records: [{ attributes: {} }] })
  expect(JSON.parse(lines.find((line) => line.startsWith('{')))).toEqual({
    pid: expect.any(Number),
    now: 7,
    greeting: 'hello',
  })
})
