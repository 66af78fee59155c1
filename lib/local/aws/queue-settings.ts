import { MAX_MESSAGE_BYTES } from '../../message/message.ts'
import { isFifo } from '../../settings.ts'
import { isWhole } from './service-error.ts'
import { invalid, sqsError } from './sqs-rules.ts'

export type QueueAttributes = Record<string, string>

const RANGES = {
  DelaySeconds: { least: 0, most: 900, usual: 0 },
  MaximumMessageSize: { least: 1024, most: MAX_MESSAGE_BYTES, usual: MAX_MESSAGE_BYTES },
  MessageRetentionPeriod: { least: 60, most: 1_209_600, usual: 345_600 },
  ReceiveMessageWaitTimeSeconds: { least: 0, most: 20, usual: 0 },
  VisibilityTimeout: { least: 0, most: 43_200, usual: 30 },
}
const FIFO_ONLY = ['FifoQueue', 'ContentBasedDeduplication', 'DeduplicationScope', 'FifoThroughputLimit']
const ENCRYPTION = ['KmsMasterKeyId', 'KmsDataKeyReusePeriodSeconds', 'SqsManagedSseEnabled']
const COMMON = [...Object.keys(RANGES), ...ENCRYPTION, 'Policy', 'RedrivePolicy', 'RedriveAllowPolicy']

export type QueueSettings = ReturnType<typeof queueSettings>

/** Reads the attributes of CreateQueue and SetQueueAttributes. */
export function queueSettings(name: string, given: QueueAttributes) {
  const fifo = given.FifoQueue === 'true'
  if (name.length > 80 || !/^[\w-]+(\.fifo)?$/.test(name) || fifo !== isFifo(name)) {
    throw invalid(
      'A queue name is 1 to 80 alphanumerics, hyphens or underscores. Only that of a FIFO queue ends .fifo.',
    )
  }
  const unknown = Object.keys(given).find((key) => !COMMON.includes(key) && !(fifo && FIFO_ONLY.includes(key)))
  if (unknown) throw sqsError('InvalidAttributeName', `Unknown Attribute ${unknown}.`)

  const attributes = { ...given }
  for (const [key, { least, most, usual }] of Object.entries(RANGES)) {
    attributes[key] = String(given[key] ?? usual)
    if (!isWhole(Number(attributes[key]), least, most)) {
      throw sqsError('InvalidAttributeValue', `Invalid value for the parameter ${key}.`)
    }
  }
  return {
    attributes,
    fifo,
    contentBasedDeduplication: given.ContentBasedDeduplication === 'true',
    deduplicatesByGroup: given.DeduplicationScope === 'messageGroup',
    delaySeconds: Number(attributes.DelaySeconds),
    mostBytes: Number(attributes.MaximumMessageSize),
    retentionSeconds: Number(attributes.MessageRetentionPeriod),
    visibilitySeconds: Number(attributes.VisibilityTimeout),
    redrive: given.RedrivePolicy ? redriveOf(given.RedrivePolicy, fifo) : undefined,
  }
}

function redriveOf(policy: string, fifo: boolean) {
  const { deadLetterTargetArn, maxReceiveCount } = JSON.parse(policy)
  const redrive = { target: String(deadLetterTargetArn), maxReceiveCount: Number(maxReceiveCount) }
  if (!isWhole(redrive.maxReceiveCount, 1, 1000)) throw invalid('RedrivePolicy needs a maxReceiveCount of 1 to 1000.')
  if (isFifo(redrive.target) !== fifo) throw invalid('A dead-letter queue must be of the same type as its source.')
  return redrive
}
