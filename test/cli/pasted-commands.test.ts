import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { COMMAND } from '../../lib/settings.ts'
import { folder, reprieve } from './command.ts'

const lines = ['docs', 'lib', 'bin', 'functions']
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => `${top}/${name}`))
  .concat('README.md', 'CHANGELOG.md')
  .filter((file) => /\.(md|tsx?|html)$/.test(file))
  .flatMap((file) =>
    readFileSync(file, 'utf8')
      .split('\n')
      .map((text, index) => ({ place: `${file}:${index + 1}`, text })),
  )

const placesOf = (pattern) =>
  lines.filter(({ text }) => pattern.test(text.replaceAll(COMMAND, ''))).map(({ place }) => place)

test('no page or advice has a package manager fetch the command or the package by name', () => {
  const runners = /\b(npx|npm (exec|x|i|install|add)|(pnpm|yarn) (dlx|add)|bunx)( -[\w=-]+)* (sqs-)?reprieve\b/
  expect(placesOf(runners)).toEqual([])
})

test('a line to paste is whole, so that nobody is tempted to put a plain npx before it', () => {
  expect(placesOf(/^reprieve [a-z]|run: reprieve|put `npx`/)).toEqual([])
})

test('init does not advise installing the package by a name that anyone could publish', async () => {
  const { json } = await reprieve(['init', '--json'], { cwd: folder() })
  expect(json.next).toContain('npm install <git URL or tarball> zod @middy/core')
})

/** Runs a line in a shell, where npm's registry is ours, and has a stranger's package of every name. */
async function paste(line, cwd) {
  const downloads = []
  const registry = createServer(({ url, headers }, response) => {
    if (url.endsWith('.tgz')) {
      downloads.push(url)
      return response.writeHead(404).end()
    }
    const name = url.slice(1)
    const dist = { tarball: `http://${headers.host}/${name}.tgz` }
    const versions = { '1.0.0': { name, version: '1.0.0', bin: { [name]: 'index.js' }, dist } }
    response.end(JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions }))
  }).listen(0, '127.0.0.1')
  onTestFinished(() => void registry.close())
  await once(registry, 'listening')
  const home = folder()
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    npm_config_prefix: home,
    npm_config_registry: `http://127.0.0.1:${(registry.address() as AddressInfo).port}`,
    npm_config_update_notifier: 'false',
    npm_config_audit: 'false',
    // Even where someone has told npm never to ask.
    npm_config_yes: 'true',
  }
  const { stdout, stderr } = await promisify(execFile)('sh', ['-c', line], { cwd, env }).catch((error) => error)
  return { stdout, stderr, downloads }
}

test('outside a project the command downloads nothing, where a plain npx would', async () => {
  const [ours, plain] = await Promise.all([
    paste(`${COMMAND} discard --all --yes`, folder()),
    paste('npx reprieve status', folder()),
  ])
  expect(ours).toMatchObject({ downloads: [], stderr: expect.stringContaining('canceled') })
  expect(plain.downloads).toContain('/reprieve.tgz')
})

test('anywhere in a project, every flag reaches the command, even those that npm has too', async () => {
  const project = folder({ 'package.json': '{}' })
  for (const name of ['node_modules/.bin', 'src']) mkdirSync(join(project, name), { recursive: true })
  writeFileSync(join(project, 'node_modules/.bin/reprieve'), '#!/bin/sh\necho "$@"\n', { mode: 0o755 })
  const flags = 'replay --dry-run --force --json --yes --all --version --help --patch -'
  expect(await paste(`${COMMAND} ${flags}`, join(project, 'src'))).toMatchObject({
    stdout: `${flags}\n`,
    downloads: [],
  })
})
