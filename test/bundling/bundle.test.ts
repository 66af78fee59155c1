import { execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { describe, expect, test } from 'vitest'
import { bundle } from '../../lib/bundling/bundle.ts'
import { scratchProjects } from './projects.ts'

const { scratch, project } = scratchProjects()

const build = (entry, options = {}, target?) =>
  bundle(entry, mkdtempSync(join(scratch, 'out-')), { nodePaths: [resolve('node_modules')], ...options }, target)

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

test("the SQS client stays out of the cold start, even beside the team's own SDK client", () => {
  const { file, advice } = build(
    project({
      'consumer.ts': `import { DynamoDBClient } from '@aws-sdk/client-dynamodb'
        import { consumer } from '${resolve('lib/index.ts')}'
        import * as z from 'zod'
        export const handler = consumer({ schema: z.object({}), handle: () => new DynamoDBClient() })`,
    }),
  )
  expect(advice).toBeUndefined()
  const read = (name) => readFileSync(join(dirname(file), name), 'utf8')
  const loaded = (name) => [
    name,
    ...[...read(name).matchAll(/(?:from|import)\s*"\.\/(.+?)"/g)].flatMap(([, next]) => loaded(next)),
  ]
  const withSdk = readdirSync(dirname(file)).filter((name) => name.endsWith('.mjs') && read(name).includes('AmazonSQS'))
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

test("web streams are Node's own, and load only when they are used", () => {
  const source = `import { ReadableStream } from 'node:stream/web'
    export async function handler() {
      const loaded = process.moduleLoadList.includes('NativeModule stream/web')
      const { TransformStream } = await import('node:stream/web')
      return { loaded, same: ReadableStream === globalThis.ReadableStream && TransformStream === globalThis.TransformStream }
    }`
  expect(answerOf(build(project({ 'consumer.ts': source })))).toEqual({ loaded: false, same: true })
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

test('a polyfill on the first line runs before a module that a lazy import shares', () => {
  const entry = project({
    'consumer.ts': `import './polyfill.ts'
      import { early } from './framework.ts'
      export const handler = async () => [early, (await import('./later.ts')).late]`,
    'polyfill.ts': `globalThis.polyfilled = 'yes'`,
    'framework.ts': `export const early = globalThis.polyfilled ?? 'no'`,
    'later.ts': `import { early } from './framework.ts'; export const late = early + '!'`,
  })
  expect(answerOf(build(entry))).toEqual(['yes', 'yes!'])
})

test("for this machine, a stack names the source's real path, even outside the working folder", () => {
  const entry = project({ 'consumer.ts': `export const handler = () => new Error().stack` })
  const stack = answerOf(build(entry, {}, 'local'), ['--enable-source-maps'])
  expect(decodeURIComponent(stack)).toContain(`${entry}:1:`)
  const inside = build('test/bundling/fixtures/stack.ts', {}, 'local')
  expect(answerOf(inside, ['--enable-source-maps'])).toContain(resolve('test/bundling/fixtures/stack.ts'))
})

describe('emitDecoratorMetadata', () => {
  const files = {
    'consumer.ts': `import './reflect.ts'
      import { Stock } from '@shop/stock'
      const Injectable = () => (_: object) => {}
      @Injectable()
      class Orders { constructor(readonly stock: Stock) {} }
      export const handler = () => ({ types: Orders['design:paramtypes']?.map(({ name }) => name), stack: new Error().stack })`,
    'reflect.ts': 'Reflect.metadata = (key, value) => (target) => { target[key] = value }',
    'stock.ts': 'export class Stock {}',
    'base.json': '{ "compilerOptions": { "experimentalDecorators": true, "emitDecoratorMetadata": true } }',
    'tsconfig.json': `{ "extends": "./base.json", // As people write it.
      "compilerOptions": { "module": "commonjs", "noEmit": true, "allowImportingTsExtensions": true, "declaration": true,
        "declarationDir": "types", "incremental": true, "tsBuildInfoFile": "state", "inlineSources": true, "paths": { "@shop/*": ["./*.ts"] }, } }`,
  }

  test("is honoured, through the project's own TypeScript", () => {
    const entry = project(files)
    symlinkSync(resolve('node_modules'), join(dirname(entry), 'node_modules'))
    const before = readdirSync(dirname(entry))
    const { types, stack } = answerOf(build(entry), ['--enable-source-maps'])
    expect(types).toEqual(['Stock'])
    expect(stack).toContain('consumer.ts:6:')
    expect(readdirSync(dirname(entry))).toEqual(before)
  })

  test('is refused by name where TypeScript is not installed', () => {
    expect(() => build(project(files))).toThrow(/emitDecoratorMetadata.*npm install --save-dev typescript/)
  })
})

describe('a package that needs its own files', () => {
  const manifest = (dependencies = {}) => JSON.stringify({ version: '1.0.0', dependencies })
  const files = {
    'consumer.ts': `import reader from 'reader'; import other from 'other'; export const handler = () => [reader(), other]`,
    'node_modules/reader/package.json': manifest({ shared: '2' }),
    'node_modules/reader/index.js': `module.exports = () => require('fs').readFileSync(__dirname + '/data') + require('shared')`,
    'node_modules/reader/data': 'read ',
    'node_modules/reader/node_modules/shared/index.js': `module.exports = 'two'`,
    'node_modules/other/package.json': manifest({ shared: '1' }),
    'node_modules/other/index.js': `module.exports = require('shared')`,
    'node_modules/shared/index.js': `module.exports = 'one'`,
  }

  test('is named in advice when it is bundled', () => {
    expect(build(project(files)).advice).toMatch(/: reader\. .*bundling\.nodeModules/)
  })

  test('works in nodeModules, where each package gets its own version of a dependency', () => {
    const built = build(project(files), { nodeModules: ['reader', 'other'] })
    expect(answerOf(built)).toEqual(['read two', 'one'])
    expect(built.advice).toBeUndefined()
  })

  test('is refused if it is not installed', () => {
    expect(() => build(project(files), { nodeModules: ['absent'] })).toThrow('Run: npm install absent')
  })

  test('is copied with its native code, if that is built for the function', () => {
    const arm64 = `\x7fELF${'\0'.repeat(14)}`
    const entry = project({ ...files, 'node_modules/shared/addon.node': '' })
    writeFileSync(join(dirname(entry), 'node_modules/shared/addon.node'), Buffer.from(`${arm64}\xb7\0`, 'latin1'))
    const { file } = build(entry, { nodeModules: ['other'] }, 'arm64')
    expect(existsSync(join(dirname(file), 'node_modules/shared/addon.node'))).toBe(true)
  })

  test("is refused if it is the team's own and its native code is for another platform, since npm has no copy", () => {
    const entry = project({ ...files, 'packages/images/package.json': manifest(), 'packages/images/addon.node': '' })
    symlinkSync(join(dirname(entry), 'packages/images'), join(dirname(entry), 'node_modules/images'))
    expect(() => build(entry, { nodeModules: ['images'] })).toThrow('images has no native code for Linux on arm64')
  })

  test('is named when its native code cannot be bundled', () => {
    const addon = { 'node_modules/other/index.js': `require('./addon.node')`, 'node_modules/other/addon.node': '' }
    expect(() => build(project({ ...files, ...addon }))).toThrow(
      'other has native code. Add it to bundling.nodeModules',
    )
  })
})

test("pino's transports, which start a worker from a file, run from nodeModules", () => {
  const entry = project({
    'consumer.ts': `import pino from 'pino'
      import { once } from 'node:events'
      export const handler = () => once(pino.transport({ target: 'pino/file' }), 'ready').then(() => 'ready')`,
  })
  expect(answerOf(build(entry, { nodeModules: ['pino'] }))).toBe('ready')
})

test("copyFiles may add to the bundle's folder, but not overwrite the bundle", () => {
  const entry = project({ 'consumer.ts': `export const handler = () => 'mine'`, 'index.mjs': '', 'certs/ca.pem': '' })
  const copying = (from, to) => build(entry, { copyFiles: { [join(dirname(entry), from)]: to } })
  expect(answerOf(copying('certs', '.'))).toBe('mine')
  expect(() => copying('certs/ca.pem', './index.mjs')).toThrow(/ca\.pem.*index\.mjs.*another/)
  expect(() => copying('.', '.')).toThrow('index.mjs')
})

test('copyFiles puts a file in the bundle, and in its version', () => {
  const entry = project({
    'consumer.ts': `export const handler = () => require('fs').readFileSync(__dirname + '/certs/ca.pem', 'utf8')`,
    'ca.pem': 'first',
  })
  const source = join(dirname(entry), 'ca.pem')
  const first = build(entry, { copyFiles: { [source]: 'certs/ca.pem' } })
  expect(answerOf(first)).toBe('first')
  writeFileSync(source, 'second')
  expect(build(entry, { copyFiles: { [source]: 'certs/ca.pem' } }).version).not.toBe(first.version)
  expect(() => build(entry, { copyFiles: { [source]: '../ca.pem' } })).toThrow('outside the bundle')
  expect(() => build(entry, { copyFiles: { 'absent.pem': 'ca.pem' } })).toThrow('does not exist')
})
