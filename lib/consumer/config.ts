import { dynamoLedger } from '../ledger/dynamodb/leases.ts'
import type { Ledger } from '../ledger/ledger.ts'
import { noLedger } from '../ledger/none.ts'
import type { Cause } from '../message/cause.ts'
import { labelsOf } from '../message/labels.ts'
import type { Message } from '../message/message.ts'
import { PROBE_RETURNS, probeIdOf } from '../message/probe.ts'
import { LockedError, RejectedError } from '../policy/errors.ts'
import { type Rules, rulesOf } from '../policy/policy.ts'
import { type ConsumerOptions, checkOptions, type HandlerContext, type Logger } from './options.ts'
import { type Parsed, parser } from './parse.ts'

/** A team's options, checked and with their defaults. */
export interface ConsumerConfig {
  parse(message: Message): Promise<Parsed>
  handle(event: unknown, context: HandlerContext<unknown>): unknown
  classify?(error: unknown): unknown
  envelope?: Cause['envelope']
  rules: Rules
  ledger: Ledger<unknown>
  repeatable: boolean
  concurrency: number
  whenDead: 'block' | 'skip'
  logger?: Logger
}

export function configOf<Event, Tx>(options: ConsumerOptions<Event, Tx>): ConsumerConfig {
  checkOptions(options)
  const {
    handle,
    classify,
    logger,
    ledger = dynamoLedger,
    repeatable = true,
    concurrency = repeatable ? 10 : 1,
  } = options
  return {
    parse: parser(options),
    handle,
    classify,
    envelope: typeof options.envelope === 'string' ? options.envelope : undefined,
    rules: rulesOf(options.policy),
    ledger: ledger === 'none' ? noLedger : ledger,
    repeatable,
    concurrency,
    whenDead: options.whenDead ?? 'block',
    logger,
  }
}

/** The team's config, unless the message is a probe. That is retried, dies and is replayed without the team's code. */
export function configFor(
  teams: ConsumerConfig,
  message: Message,
  generation: number,
  carried: boolean,
): ConsumerConfig {
  const subject = probeIdOf(message.body)
  if (!subject) return teams
  const labels = { ...labelsOf(message), eventType: 'reprieve.probe', subject }
  return {
    parse: async () => ({ status: 'parsed', event: undefined, identity: { key: message.id }, labels }),
    handle(_event, { attempt }) {
      if (generation > 0) return
      if (attempt === 1) throw new LockedError('The probe tests a delayed retry.')
      throw new RejectedError(PROBE_RETURNS[carried ? 'scheduled' : 'held'])
    },
    rules: rulesOf(),
    ledger: noLedger,
    repeatable: true,
    concurrency: 1,
    whenDead: teams.whenDead,
  }
}
