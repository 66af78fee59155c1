/** What `run` and `dev` share: a user's consumer, how it is bundled, and the messages that it is sent. */

import { basename, dirname, extname, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type BundlingOptions, checkBundling } from '../bundling/options.ts'
import { isInstalled, packageFolders } from '../bundling/packages.ts'
import { LoadError } from '../local/child/left-out.ts'
import type { ConsumerOptions, LocalConsumer } from '../local/index.ts'
import { isObject, parsed } from '../message/json.ts'
import { faultIn } from '../operator/fix/json-fault.ts'
import { errorTextOf } from '../operator/request-error.ts'
import { isFifo } from '../settings.ts'
import { UsageError } from './exit.ts'
import { type FileMessage, messagesIn } from './messages-file.ts'
import { type Terminal, toned } from './terminal.ts'
import { count, shellWord } from './text.ts'
import { nameOfFile, readJsonText, readText } from './text-file.ts'

export interface LocalFlags {
  bodies?: boolean
  bundling?: string
  fifo?: boolean
  batchSize?: number
  timeout?: number
}

/** `orders` for both orders.ts and orders/index.ts. */
export function consumerNameOf(file: string): string {
  const name = basename(file, extname(file))
  const telling = name === 'index' ? basename(dirname(resolve(file))) : name
  return telling.replace(/[^\w-]/g, '-').slice(0, 48) || 'consumer'
}

const ownModule = (path: string) => fileURLToPath(new URL(`${path}${extname(import.meta.url)}`, import.meta.url))

/** How the kit runs a user's file. One that lies outside any project borrows the command's own packages. */
export function consumerOf(
  file: string,
  flags: LocalFlags,
  messages: FileMessage[],
  bundling: BundlingOptions = {},
): ConsumerOptions {
  const own = {
    'sqs-reprieve': ownModule('../index'),
    'sqs-reprieve/dynamodb': ownModule('../ledger/dynamodb/index'),
    'sqs-reprieve/otel': ownModule('../consumer/observe/otel'),
    'sqs-reprieve/postgres': ownModule('../ledger/postgres/index'),
  }
  return {
    handler: file,
    fifo: flags.fifo ?? messages.some(({ fifo }) => fifo),
    batchSize: flags.batchSize,
    timeoutSeconds: flags.timeout,
    // Outcomes are read from the log, whatever logger the consumer has.
    env: { REPRIEVE_PLAIN_LOG: 'true' },
    bundling: {
      ...bundling,
      alias: { ...(isInstalled('sqs-reprieve', dirname(file)) ? {} : own), ...bundling.alias },
      nodePaths: [...(bundling.nodePaths ?? []), ...packageFolders(import.meta.dirname)],
    },
  }
}

export async function readMessages(terminal: Terminal, path: string, { bodies }: LocalFlags): Promise<FileMessage[]> {
  const file = nameOfFile(path)
  const messages = messagesIn(file, await readText(terminal, path), { bodies })
  const places = messages.filter(({ malformed }) => malformed).map(({ place }) => place)
  const named = `${places.slice(0, 5).join(', ')}${places.length > 5 ? ', …' : ''}`
  const warning = `${file} has ${count(places.length, 'line')} of something other than JSON, sent as written: ${named}.`
  if (places.length > 0) terminal.note([toned('yellow', warning)])
  return messages
}

/** Sends them in order, and gives each under its new id. */
export async function sendAll(consumer: LocalConsumer, messages: FileMessage[]): Promise<Map<string, FileMessage>> {
  const defaultGroup = isFifo(consumer.settings.queueArn) ? 'default' : undefined
  const sent = new Map<string, FileMessage>()
  for (const message of messages) {
    const { place, body, attributes, groupId = defaultGroup, traceHeader } = message
    const id = await consumer.send(body, { attributes, groupId, traceHeader }).catch((error) => {
      throw new Error(`SQS refuses the message at ${place}, so none was run. ${errorTextOf(error)}`)
    })
    sent.set(id, message)
  }
  return sent
}

const EXAMPLE: BundlingOptions = { nodeModules: ['sharp'], copyFiles: { 'certs/ca.pem': 'ca.pem' } }

const flagFor = (options: BundlingOptions) => `--bundling ${shellWord(JSON.stringify(options))}`

/** `--bundling` gives `run` and `dev` the construct's option of that name. */
export async function readBundling(terminal: Terminal, jsonOrPath: string | undefined): Promise<BundlingOptions> {
  if (jsonOrPath === undefined) return {}
  const text = await readJsonText(terminal, jsonOrPath)
  const options = parsed(text)
  if (options === undefined) throw new UsageError(`--bundling is not JSON: ${faultIn(text)}.`)
  if (!isObject(options)) throw new UsageError(`--bundling must be a JSON object, as in ${flagFor(EXAMPLE)}.`)
  try {
    checkBundling(options, '--bundling')
  } catch (error) {
    throw new UsageError(errorTextOf(error))
  }
  return options
}

export function howToPass(options: BundlingOptions = EXAMPLE): string {
  return `This command takes those options as JSON, such as ${flagFor(options)}`
}

/** The kit's advice names its own option, `bundling`. This adds the flag. */
export function withFlag(error: unknown, given: BundlingOptions): unknown {
  if (!/\bbundling\.\w/.test(errorTextOf(error))) return error
  const packages = error instanceof LoadError ? error.packages : []
  const needed = { ...given, nodeModules: [...(given.nodeModules ?? []), ...packages] }
  return new Error(`${errorTextOf(error)}\n${howToPass(packages.length > 0 ? needed : EXAMPLE)}`, { cause: error })
}
