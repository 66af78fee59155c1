import type { IKey } from 'aws-cdk-lib/aws-kms'
import { checkBundling } from '../bundling/options.ts'
import { refuseUnknownKeys } from '../spelling.ts'
import { checkThresholds } from './alarms.ts'
import { type ConsumerProps, FUNCTION_PROPS, type ReprieveProps } from './props.ts'

const REPRIEVE_PROPS: (keyof ReprieveProps)[] = [
  'encryptionKey',
  'alarmTopic',
  'alarms',
  'dashboard',
  'archiveRetention',
  'logRetention',
  'removalPolicy',
]
const ENTRY_PROPS = ['entry', 'bundling', ...FUNCTION_PROPS] as const
const NEW_QUEUE_PROPS = ['queueName', 'contentBasedDeduplication'] as const
const CONSUMER_PROPS: (keyof ConsumerProps)[] = [
  ...ENTRY_PROPS,
  ...NEW_QUEUE_PROPS,
  'handler',
  'queue',
  'queueSettings',
  'deadLetterQueue',
  'fifo',
  'encryptionKey',
  'batchSize',
  'maxBatchingWindow',
  'maxConcurrency',
  'enabled',
  'alarms',
  'scope',
]

// The name starts row keys, archive keys and IAM patterns, where "#", "/" or "*" would reach into another consumer's.
const NAME = /^[A-Za-z0-9][\w-]{0,79}$/

export const NO_FILTERS =
  'Lambda deletes every message that an event filter does not match, malformed ones included. ' +
  'Filter at the SNS subscription or the EventBridge rule, or return early from the handler.'

export function checkReprieveProps(props: ReprieveProps): void {
  refuseUnknownKeys(props, REPRIEVE_PROPS, 'Reprieve')
  checkThresholds(props.alarms, 'Reprieve: alarms')
  checkKey(props.encryptionKey, 'Reprieve')
}

export function checkName(name: string): void {
  if (typeof name !== 'string' || !NAME.test(name)) {
    throw new Error(
      `${JSON.stringify(name)} cannot name a consumer. Use up to 80 letters, digits, "-" and "_", ` +
        'starting with a letter or a digit, and known at synth.',
    )
  }
}

export function checkConsumerProps(name: string, props: ConsumerProps): void {
  const owner = `Consumer "${name}"`
  if (props && 'filters' in props) throw new Error(`${owner} cannot have filters. ${NO_FILTERS}`)
  refuseUnknownKeys(props, CONSUMER_PROPS, owner)
  checkBundling(props.bundling, `${owner}: bundling`)
  checkThresholds(props.alarms, `${owner}: alarms`)
  checkKey(props.encryptionKey, owner)

  if (!props.entry === !props.handler) {
    throw new Error(`${owner} needs one of entry (a file to bundle) and handler (a lambda.Function of your own).`)
  }
  const refuseBeside = (own: 'handler' | 'queue', ignored: readonly (keyof ConsumerProps)[]) => {
    const clash = props[own] && ignored.find((key) => props[key] !== undefined)
    if (clash) throw new Error(`${owner} has its own ${own}, so ${clash} would be ignored. Set it on the ${own}.`)
  }
  refuseBeside('handler', ENTRY_PROPS)
  refuseBeside('queue', NEW_QUEUE_PROPS)
  if (props.queue && props.deadLetterQueue) refuseBeside('queue', ['encryptionKey'])
}

function checkKey(key: IKey | undefined, owner: string): void {
  if (key && 'aliasName' in key) {
    throw new Error(
      `${owner}: encryptionKey is an alias, and IAM grants nothing through an alias's ARN. ` +
        'Pass the key itself, from Key.fromKeyArn() or Key.fromLookup().',
    )
  }
}
