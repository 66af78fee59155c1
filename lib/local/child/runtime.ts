import { type ChildProcess, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { extname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { clearTimeout, setTimeout } from 'node:timers'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { buildSync } from 'esbuild'
import { hostOf } from '../../aws/host.ts'
import { bundle } from '../../bundling/bundle.ts'
import type { BundlingOptions } from '../../bundling/options.ts'
import { SECOND } from '../../settings.ts'
import { NO_CREDENTIAL_SOURCES, withoutAws } from '../environment.ts'
import { functionError, type Runtime, type Sandbox, unlessAborted } from '../function.ts'
import { LoadError } from './left-out.ts'

/** Where an invocation's two clocks stand. */
export interface Times {
  now: number
  left: number
}

export type ToChild = ({ type: 'invoke'; event: unknown; context: object } | { type: 'wake'; id: number }) & Times

export type InvocationResult = { response?: unknown; error?: { name: string; message: string; stack?: string } }

/** `done` follows the cold start, and each invocation. */
export type FromChild = { type: 'sleep'; id: number; milliseconds: number } | ({ type: 'done' } & InvocationResult)

const COLD_START_SECONDS = 30

let program: string | undefined

/**
 * Runs a bundle that exports `handler` in a process of its own, which is killed when its sandbox ends. It inherits this
 * process's environment, except for AWS's variables.
 */
export function childProcess(
  file: string,
  { memoryMb = 512, shownAs = file, suspects = [] as string[] } = {},
): Runtime {
  program ??= compileProgram()
  const flags = ['--enable-source-maps', `--max-old-space-size=${memoryMb}`, '--eval', program]

  return async (sandbox) => {
    const endOfOutput = randomUUID()
    const child = spawn(process.execPath, [...flags, pathToFileURL(file).href, String(memoryMb), endOfOutput], {
      env: { ...process.env, ...withoutAws(process.env), ...NO_CREDENTIAL_SOURCES, ...sandbox.env },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    })
    sandbox.signal.addEventListener('abort', () => child.kill('SIGKILL'))
    child.on('error', sandbox.end)
    child.on('close', (status, signal) => sandbox.end(exitError(status, signal, memoryMb)))
    const nextOutcome = outcomes(child, sandbox, endOfOutput)

    const slow = functionError('Sandbox.Timedout', `It was still loading after ${COLD_START_SECONDS} seconds.`)
    const timer = setTimeout(() => sandbox.end(slow), COLD_START_SECONDS * SECOND)
    try {
      await nextOutcome()
    } catch (cause) {
      const error = new LoadError(shownAs, cause, suspects)
      sandbox.end(error)
      throw error
    } finally {
      clearTimeout(timer)
    }

    return (event, context) => {
      const host = hostOf(context)
      const times = () => ({ now: host.now(), left: context.getRemainingTimeInMillis() })
      // If the process has died, its `close` says why.
      const tell = (message: ToChild) => child.send(message, () => {})
      const sleep = async (message: FromChild) => {
        if (message.type !== 'sleep') return
        await host.sleep(message.milliseconds)
        tell({ type: 'wake', id: message.id, ...times() })
      }
      child.on('message', sleep)
      tell({ type: 'invoke', event, context, ...times() })
      return nextOutcome().finally(() => child.off('message', sleep))
    }
  }
}

function compileProgram(): string {
  const entryPoints = [fileURLToPath(new URL(`./main${extname(import.meta.url)}`, import.meta.url))]
  const [output] = buildSync({ entryPoints, bundle: true, platform: 'node', format: 'esm', write: false }).outputFiles
  // Without a name, each stack frame of it would quote the whole URL.
  const source = `${output?.text}//# sourceURL=lambda-runtime.mjs`
  const url = `data:text/javascript;base64,${Buffer.from(source).toString('base64')}`
  // Not --input-type=module, which would pass to the workers that a handler starts, and stop them.
  return `import('${url}')`
}

/** Passes on what the process prints. An outcome is known only when all that was printed before it has been read. */
function outcomes(child: ChildProcess, sandbox: Sandbox, endOfOutput: string): () => Promise<unknown> {
  const streams = [child.stdout, child.stderr].flatMap((stream) => stream ?? [])
  let outcome: InvocationResult = {}
  let arrived = () => {}

  child.on('message', (message: FromChild) => {
    if (message.type !== 'done') return
    outcome = message
    arrived()
  })
  for (const input of streams) {
    createInterface({ input }).on('line', (line) => {
      const text = line.replace(endOfOutput, '')
      if (text) sandbox.write(text)
      if (text !== line) arrived()
    })
  }

  const next = () =>
    new Promise((resolve, reject) => {
      let awaited = streams.length + 1
      arrived = () => {
        if (--awaited > 0) return
        if (outcome.error) reject(Object.assign(new Error(), outcome.error))
        else resolve(outcome.response)
      }
    })
  return () => unlessAborted(sandbox.signal, next)
}

function exitError(status: number | null, signal: string | null, memoryMb: number): Error {
  const limit = signal === 'SIGKILL' || signal === 'SIGABRT' ? `, as when it outgrows its ${memoryMb} MB of memory` : ''
  const how = signal ? `signal: ${signal}${limit}` : `exit status ${status}`
  return functionError('Runtime.ExitError', `Runtime exited with error: ${how}`)
}

/** Bundles a consumer's file as the construct would, to run in a process of its own. */
export function bundled(entry: string, { memoryMb, bundling }: { memoryMb?: number; bundling?: BundlingOptions } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'reprieve-'))
  const remove = () => rmSync(folder, { recursive: true, force: true })
  try {
    const { file, version, suspects } = bundle(entry, folder, bundling, 'local')
    return { runtime: childProcess(file, { memoryMb, shownAs: entry, suspects }), version, remove }
  } catch (error) {
    remove()
    throw error
  }
}
