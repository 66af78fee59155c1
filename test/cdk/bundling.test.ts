import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { startLocal } from 'sqs-reprieve/testing'
import { expect, test } from 'vitest'
import { scratchProjects } from '../bundling/projects.ts'
import { newReprieve } from './app.ts'

const { project } = scratchProjects()
const exporting = (conditions) => JSON.stringify({ exports: { '.': conditions } })

// The workspace's library has not been built, so only its source is there.
const entry = project({
  'consumer.ts': `import { origin } from '@shop/stock'; import { format } from 'dual'
    export const handler = async () => { console.log(origin, format); return { batchItemFailures: [] } }`,
  'node_modules/@shop/stock/package.json': exporting({ '@shop/source': './src/index.ts', default: './dist/index.js' }),
  'node_modules/@shop/stock/src/index.ts': `export const origin: string = 'from-source'`,
  'node_modules/dual/package.json': exporting({ module: './module.js', default: './common.js' }),
  'node_modules/dual/module.js': `export const format = 'as-module'`,
  'node_modules/dual/common.js': `exports.format = 'as-commonjs'`,
})

test('the construct and the kit bundle a workspace by its own export condition, and still prefer ES modules', async () => {
  const bundling = { conditions: ['@shop/source'] }
  const { app, reprieve } = newReprieve({}, { bundles: true })
  const { handler } = reprieve.addConsumer('orders', { entry, bundling })
  const deployed = readFileSync(join(app.outdir, handler.node.findChild('Code').assetPath, 'index.mjs'), 'utf8')
  expect(deployed).toMatch(/from-source.*as-module/s)

  const local = await startLocal(entry, { bundling })
  try {
    await local.send({})
    await local.settle()
    expect(JSON.stringify(local.logs())).toContain('from-source as-module')
  } finally {
    await local.stop()
  }
})

test('without its condition, the error names the option', async () => {
  await expect(startLocal(entry)).rejects.toThrow(/Could not resolve "@shop\/stock".*bundling\.conditions/s)
})

test.each([
  [{ condition: ['source'] }, /bundling has no option "condition". Did you mean "conditions"/],
  [{ minify: false }, /bundling has no option "minify"/],
  [{ conditions: 'source' }, /bundling.conditions is "source". Give a list of strings/],
  [{ external: 'pg' }, /bundling.external is "pg". Give a list of strings/],
  [{ nodeModules: [7] }, /bundling.nodeModules is \[7\]. Give a list of strings, such as \['sharp'\]/],
  [{ copyFiles: ['ca.pem'] }, /bundling.copyFiles is \["ca.pem"\]. Give an object of strings/],
  [{ define: { DEBUG: false } }, /bundling.define is {"DEBUG":false}. Give an object of strings/],
  [{ tsconfig: {} }, /bundling.tsconfig is {}. Give a string/],
  ['sharp', /bundling must be an object/],
])('the construct and the kit both refuse the bundling options %j', async (bundling, error) => {
  expect(() => newReprieve().reprieve.addConsumer('orders', { entry, bundling })).toThrow(error)
  await expect(startLocal(entry, { bundling })).rejects.toThrow(error)
})
