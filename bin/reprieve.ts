#!/usr/bin/env node
import { createRequire } from 'node:module'
import { EXIT } from '../lib/cli/exit.ts'
import { main } from '../lib/cli/program.ts'
import { terminal } from '../lib/cli/terminal.ts'

const { version } = createRequire(import.meta.url)('sqs-reprieve/package.json')

// The SDK's notice is about its future releases, which whoever is on call can do nothing about.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true'

// A reader such as `head` has seen enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
  process.exit()
})

function catchInterrupt(): AbortSignal {
  const interrupt = new AbortController()
  let firstAt = Number.POSITIVE_INFINITY
  const onSignal = () => {
    // npm and tsx each pass on a Ctrl-C that this process has already had from the terminal.
    if (Date.now() - firstAt > 500) process.exit(EXIT.interrupted)
    firstAt = Math.min(firstAt, Date.now())
    interrupt.abort()
  }
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal)
  return interrupt.signal
}

const context = {
  terminal: terminal(process),
  env: process.env,
  cwd: process.cwd(),
  catchInterrupt,
  demo: async () => (await import('./examples.ts')).demo(),
}
process.exitCode = await main(process.argv.slice(2), context, version)
