/** `--bundling`, which gives `run` and `dev` the construct's option of that name. */
import { type BundlingOptions, checkBundling } from '../bundling/options.ts'
import { LoadError } from '../local/child/left-out.ts'
import { parsed } from '../message/json.ts'
import { faultIn } from '../operator/fix/json-fault.ts'
import { messageOf } from '../operator/request-error.ts'
import { UsageError } from './exit.ts'
import { isObject } from './saved-shape.ts'
import type { Terminal } from './terminal.ts'
import { shellWord } from './text.ts'
import { readJsonText } from './text-file.ts'

const EXAMPLE: BundlingOptions = { nodeModules: ['sharp'], copyFiles: { 'certs/ca.pem': 'ca.pem' } }

const flagFor = (options: BundlingOptions) => `--bundling ${shellWord(JSON.stringify(options))}`

export async function readBundling(terminal: Terminal, jsonOrPath: string | undefined): Promise<BundlingOptions> {
  if (jsonOrPath === undefined) return {}
  const text = await readJsonText(terminal, jsonOrPath)
  const options = parsed(text)
  if (options === undefined) throw new UsageError(`--bundling is not JSON: ${faultIn(text)}.`)
  if (!isObject(options)) throw new UsageError(`--bundling must be a JSON object, as in ${flagFor(EXAMPLE)}.`)
  try {
    checkBundling(options, '--bundling')
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
  return options
}

export function howToPass(options: BundlingOptions = EXAMPLE): string {
  return `This command takes those options as JSON, such as ${flagFor(options)}`
}

/** The kit's advice names its own option, `bundling`. This adds the flag. */
export function withFlag(error: unknown, given: BundlingOptions): unknown {
  if (!/\bbundling\.\w/.test(messageOf(error))) return error
  const packages = error instanceof LoadError ? error.packages : []
  const needed = { ...given, nodeModules: [...(given.nodeModules ?? []), ...packages] }
  return new Error(`${messageOf(error)}\n${howToPass(packages.length > 0 ? needed : EXAMPLE)}`, { cause: error })
}
