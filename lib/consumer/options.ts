import type { Ledger } from '../ledger/ledger.ts'
import { ENVELOPE_NAMES, type Envelope } from '../message/envelopes.ts'
import type { Attributes } from '../message/message.ts'
import type { FailureClass } from '../policy/classes.ts'
import type { Policy } from '../policy/policy.ts'
import { didYouMean, refuseUnknownKeys } from '../spelling.ts'
import type { Schema } from './parse-body.ts'

export interface HandlerContext<Tx = undefined> {
  /** From 1, over all classes. A replay starts again. */
  attempt: number
  /** Aborts shortly before Lambda's timeout. Pass it to whatever the handler waits for. */
  signal: AbortSignal
  /** As first sent. */
  message: { id: string; body: string; attributes: Attributes }
  /** With `postgresInbox`, the transaction that also records the key. */
  tx: Tx
}

type Id = string | number | bigint
type Awaitable<Value> = Value | PromiseLike<Value>

/** A Powertools or pino logger fits. */
export type Logger = Record<'info' | 'warn' | 'error', (entry: { message: string; [field: string]: unknown }) => void>

export interface ConsumerOptions<Event, Tx = undefined> {
  schema: Schema<Event>
  /** Returning finishes the message. What it throws is classified. */
  handle(event: NoInfer<Event>, context: HandlerContext<NoInfer<Tx>>): unknown
  /**
   * The identity for deduplication.
   * @default the message's first SQS id
   */
  key?(event: NoInfer<Event>): Awaitable<Id>
  /**
   * What must be equal for a message with a finished key to be a duplicate, and not a conflict.
   * @default the whole event, as the schema made it
   */
  fingerprint?(event: NoInfer<Event>): unknown
  /** The business id, shown in logs and dead letters. */
  subject?(event: NoInfer<Event>): Awaitable<Id>
  /** With it, an older event is never applied to a subject after a newer one. */
  version?(event: NoInfer<Event>): Awaitable<number | bigint | Date>
  policy?: Policy<NoInfer<Event>>
  /** Asked before the built-in rules. Return nothing to leave an error to them. */
  classify?(error: unknown): Awaitable<Exclude<FailureClass, 'invalid' | 'crashed'> | undefined>
  envelope?: Envelope
  /**
   * Where finished keys and versions are kept: `postgresInbox(pool)`, or `'none'` for an idempotent handler.
   * @default Reprieve's DynamoDB table
   */
  ledger?: Ledger<Tx> | 'none'
  /**
   * False for a handler that must never start twice for one key.
   * @default true
   */
  repeatable?: boolean
  /**
   * Messages at once in a batch.
   * @default 10, or 1 with `repeatable: false`
   */
  concurrency?: number
  /**
   * On a FIFO queue, whether the later messages of a group wait for one that has died, or go on without it.
   * @default 'block'
   */
  whenDead?: 'block' | 'skip'
  /** @default JSON lines on standard output */
  logger?: Logger
}

type Given = Partial<Record<keyof ConsumerOptions<unknown>, unknown>>
type Check = [fits: (value: unknown) => boolean, expected: string]

const isFunction = (value: unknown) => typeof value === 'function'
const has = (value: unknown, ...methods: string[]) => methods.every((name) => isFunction(Object(value)[name]))
const FUNCTION: Check = [isFunction, 'a function']

const CHECKS: Record<keyof Given, Check> = {
  schema: [(value) => has(value, 'safeParseAsync'), 'a zod schema, such as z.object({ id: z.string() })'],
  handle: FUNCTION,
  key: FUNCTION,
  fingerprint: FUNCTION,
  subject: FUNCTION,
  version: FUNCTION,
  policy: [(value) => typeof value === 'object', 'an object of failure classes'],
  classify: FUNCTION,
  envelope: [(value) => isFunction(value) || typeof value === 'string', "an envelope's name or a function"],
  ledger: [
    (value) => value === 'none' || has(value, 'claim'),
    "postgresInbox(pool) or 'none'; DynamoDB is the default",
  ],
  repeatable: [(value) => typeof value === 'boolean', 'true or false'],
  concurrency: [(value) => Number.isInteger(value) && Number(value) >= 1, 'a whole number from 1'],
  whenDead: [(value) => value === 'block' || value === 'skip', "'block' or 'skip'"],
  logger: [(value) => has(value, 'info', 'warn', 'error'), 'a logger with info, warn and error methods'],
}

const REQUIRED = ['schema', 'handle']

const CONTRADICTIONS: [applies: (options: Given) => unknown, message: string][] = [
  [
    ({ fingerprint, key }) => fingerprint && !key,
    'fingerprint compares messages that share a key, so it needs one. Add key: (event) => its id.',
  ],
  [
    ({ version, subject }) => version && !subject,
    'version needs subject, to know whose version it is. Add subject: (event) => its business id.',
  ],
  [
    ({ version, ledger }) => version && ledger === 'none',
    "version needs a ledger to remember versions in. Remove version, or ledger: 'none'.",
  ],
  [
    ({ repeatable, ledger }) => repeatable === false && ledger === 'none',
    "repeatable: false needs a ledger to remember what has run. Remove it, or ledger: 'none'.",
  ],
  [
    ({ repeatable, concurrency = 1 }) => repeatable === false && concurrency !== 1,
    'repeatable: false runs one message at a time, so that a crash leaves only one in doubt. Remove concurrency.',
  ],
]

export function checkOptions(options: Given): void {
  refuseUnknownKeys(options, Object.keys(CHECKS), 'consumer()')
  for (const [name, [fits, expected]] of Object.entries(CHECKS)) {
    const value = Reflect.get(options, name)
    if (value === undefined ? REQUIRED.includes(name) : !fits(value)) {
      const found = Object(value) === value ? `of type ${typeof value}` : JSON.stringify(value)
      throw new Error(`consumer(): ${name} is ${found ?? 'missing'}. It must be ${expected}.`)
    }
  }
  const { envelope } = options
  if (typeof envelope === 'string' && !ENVELOPE_NAMES.includes(envelope)) {
    throw new Error(`consumer(): envelope is "${envelope}". ${didYouMean(envelope, ENVELOPE_NAMES)}`)
  }
  const contradiction = CONTRADICTIONS.find(([applies]) => applies(options))
  if (contradiction) throw new Error(`consumer(): ${contradiction[1]}`)
}
