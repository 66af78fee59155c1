import { join } from 'node:path'
import { startLocal } from 'sqs-reprieve/testing'
import { expect, test } from 'vitest'
import { consumerOf } from '../../lib/cli/consumer-file.ts'
import { folder, reprieve } from './command.ts'

const project = (top, handle = '') =>
  folder({
    'consumer.ts': `import { readFileSync } from 'node:fs'
      import { consumer } from 'sqs-reprieve'
      import * as z from 'zod'
      ${top}
      export const handler = consumer({ schema: z.any(), handle() { ${handle} } })`,
    'messages.json': '[1, 2]',
    'rates.csv': 'EUR,1',
    // Like a package with native code, it hides what it could not find behind an error of its own.
    'node_modules/imaging/package.json': '{ "name": "imaging", "version": "1.0.0" }',
    'node_modules/imaging/codec.bin': '',
    'node_modules/imaging/index.js': `if (!require('fs').existsSync(__dirname + '/codec.bin')) throw new Error('No codec')`,
  })

const run = (path, ...flags) => reprieve(['run', join(path, 'consumer.ts'), join(path, 'messages.json'), ...flags])
const READS = `readFileSync(new URL('./rates.csv', import.meta.url))`

test('a package that cannot load from a bundle is named, with a flag that makes it load', async () => {
  const path = project(`import 'imaging'`)
  const { code, err } = await run(path)
  expect([code, err]).toEqual([1, expect.stringMatching(/No codec.*imaging.*nodeModules.*copyFiles/s)])
  const [, advised] = /--bundling '(.*?)'/.exec(err)
  expect((await run(path, '--bundling', advised)).out).toContain('2 sent: 2 done')
})

test.each([
  ['as it loads', [READS]],
  ['in its handler', ['', READS]],
])('a consumer that reads a file beside itself %s is told of copyFiles, and then runs', async (_, code) => {
  const path = project(...code)
  expect((await run(path)).err.match(/bundling\.copyFiles/g)).toHaveLength(1)
  const options = folder({ 'bundling.json': JSON.stringify({ copyFiles: { [join(path, 'rates.csv')]: 'rates.csv' } }) })
  const { out, err } = await run(path, '--bundling', join(options, 'bundling.json'))
  expect([out, err]).toEqual([expect.stringContaining('2 sent: 2 done'), ''])
})

test('the kit gives the same advice', async () => {
  const { handler, bundling } = consumerOf(join(project(READS), 'consumer.ts'), {}, [])
  await expect(startLocal(handler, { bundling })).rejects.toThrow(/ENOENT.*bundling\.nodeModules.*bundling\.copyFiles/s)
})

test('an error that has nothing to do with bundling gets no such advice', async () => {
  const { err } = await run(project(`throw new Error('DATABASE_URL is not set')`))
  expect(err).toMatch(/DATABASE_URL is not set\n$/)
})

test.each([
  ['{"nodeModule":["imaging"]}', 'Did you mean "nodeModules"'],
  ['{"nodeModules":"imaging"}', 'Give a list of strings'],
  ['{nodeModules:[]}', 'line 1, column 2'],
  ['["imaging"]', 'must be a JSON object'],
])('--bundling %s is refused, by run and by dev', async (value, reason) => {
  const path = project('')
  for (const command of ['run', 'dev']) {
    const argv = [command, join(path, 'consumer.ts'), join(path, 'messages.json'), '--bundling', value]
    expect(await reprieve(argv)).toMatchObject({ code: 2, err: expect.stringContaining(reason) })
  }
})
