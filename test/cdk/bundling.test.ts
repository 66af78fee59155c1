import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, expect, test } from 'vitest'
import { bundle } from '../../lib/bundling/bundle.ts'

const scratch = mkdtempSync(join(tmpdir(), 'reprieve-bundling-'))
afterAll(() => rmSync(scratch, { recursive: true }))

function project(files) {
  const root = mkdtempSync(join(scratch, 'project '))
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), text)
  }
  return join(root, Object.keys(files)[0])
}

const build = (entry) => bundle(entry, mkdtempSync(join(scratch, 'out-')), { nodePaths: [resolve('node_modules')] })

// In a process of its own, with no node_modules in reach: vitest would supply the `require` that Lambda does not.
function answerOf({ file }, flags = []) {
  const script = `const { handler } = await import("${pathToFileURL(file)}"); console.log(JSON.stringify(await handler()))`
  return JSON.parse(
    execFileSync(process.execPath, [...flags, '--input-type=module', '-e', script], { encoding: 'utf8' }),
  )
}

test('a CommonJS dependency works in the first chunk and in a lazy one', () => {
  const legacy = `exports.where = () => require('node:path').basename(__filename) + typeof __dirname`
  const entry = project({
    'consumer.ts': `import { where } from 'eager'
      export const handler = async () => [where(), (await import('./later.ts')).where(), (await import('direct')).where()]`,
    'later.ts': `export { where } from 'lazy'`,
    'node_modules/eager/index.js': legacy,
    'node_modules/lazy/index.js': legacy,
    'node_modules/direct/index.js': legacy,
  })
  expect(answerOf(build(entry))).toEqual(['index.mjsstring', ...Array(2).fill(expect.stringMatching(/\.mjsstring$/))])
})

test('a module that makes its own require and __dirname keeps them', () => {
  const entry = project({
    'consumer.ts': `import { createRequire } from 'node:module'
      const require = createRequire(import.meta.url)
      const __dirname = 'mine'
      export const handler = () => [typeof require('node:os').EOL, __dirname]`,
  })
  expect(answerOf(build(entry))).toEqual(['string', 'mine'])
})

test('a CommonJS entry works', () => {
  expect(answerOf(build(project({ 'consumer.cjs': 'module.exports = { handler: () => 7 }' })))).toBe(7)
})

test('pg and Knex bundle without the native driver and the dialects that are not installed', () => {
  const entry = project({
    'consumer.ts': `import knex from 'knex'
      export const handler = () => knex({ client: 'pg' })('products').forUpdate().noWait().toString()`,
  })
  expect(answerOf(build(entry))).toBe('select * from "products" for update nowait')
})

test('a missing module that the consumer or a package needs is an error, with its place', () => {
  expect(() => build(project({ 'consumer.ts': `export const handler = require('absent')` }))).toThrow(
    /Could not resolve "absent"[\s\S]*consumer\.ts:1/,
  )
  const entry = project({
    'consumer.ts': `export { handler } from 'needy'`,
    'node_modules/needy/index.js': `exports.handler = require('absent')`,
    'node_modules/needy/package.json': '{ "dependencies": { "absent": "1" } }',
  })
  expect(() => build(entry)).toThrow('Could not resolve "absent"')
})

test('an error keeps its name, and its stack leads to the source', () => {
  const built = build(
    project({
      'consumer.ts': `class OutOfStock extends Error { name = this.constructor.name }
        function reserveStock() { throw new OutOfStock('none left') }
        export function handler() { try { reserveStock() } catch ({ name, stack }) { return { name, stack } } }`,
    }),
  )
  expect(answerOf(built)).toEqual({ name: 'OutOfStock', stack: expect.stringContaining('at reserveStock') })
  expect(answerOf(built, ['--enable-source-maps']).stack).toContain('consumer.ts:2:')
})

test('the SDK clients stay out of what a cold start loads', () => {
  const { file } = build(
    project({ 'consumer.ts': `export { network as handler } from '${resolve('lib/aws/network.ts')}'` }),
  )
  const read = (name) => readFileSync(join(dirname(file), name), 'utf8')
  const loaded = (name) => [
    name,
    ...[...read(name).matchAll(/(?:from|import)\s*"\.\/(.+?)"/g)].flatMap(([, next]) => loaded(next)),
  ]
  const withSdk = readdirSync(dirname(file)).filter((name) => name.endsWith('.mjs') && read(name).includes('smithy'))
  expect(withSdk).not.toEqual([])
  expect(loaded('index.mjs').filter((name) => withSdk.includes(name))).toEqual([])
})

test("importing node:http in any way gives Node's own, and runs none of its getters", () => {
  const built = build(
    project({
      'consumer.ts': `import http, { Agent } from 'node:http'
        import * as all from 'http'
        export async function handler() {
          const touched = globalThis.touched ?? false
          const agents = [http.Agent, Agent, all.Agent, require('http').Agent, (await import('node:http')).Agent]
          return { touched, same: agents.every((each) => each === process.getBuiltinModule('http').Agent) }
        }`,
    }),
  )
  const costly = `{ enumerable: true, get: () => (globalThis.touched = true) }`
  const preload = project({
    'getter.cjs': `Object.defineProperty(process.getBuiltinModule('http'), 'costly', ${costly})`,
  })
  expect(answerOf(built, ['--require', preload])).toEqual({ touched: false, same: true })
})

test('the version follows the code, not its comments or where it is put', () => {
  const entry = project({ 'consumer.ts': 'export const handler = () => 1' })
  const { version } = build(entry)
  writeFileSync(entry, '// One.\nexport const handler = () => 1')
  expect(build(entry).version).toBe(version)
  writeFileSync(entry, 'export const handler = () => 2')
  expect(build(entry).version).not.toBe(version)
})

test('an entry that is absent, or exports no handler, is refused with the fix', () => {
  expect(() => build('functions/absent.ts')).toThrow(`There is no file at ${resolve('functions/absent.ts')}`)
  expect(() => build(project({ 'consumer.ts': 'export const main = 1' }))).toThrow('does not export "handler"')
})
