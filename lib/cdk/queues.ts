import { Reference, Stack, Tokenization } from 'aws-cdk-lib'
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam'
import type { IKey } from 'aws-cdk-lib/aws-kms'
import { type IQueue, Queue, QueueEncryption, type QueueProps } from 'aws-cdk-lib/aws-sqs'
import type { Construct } from 'constructs'
import { isFifo } from '../settings.ts'
import { acknowledge } from './nag-exceptions.ts'
import type { ConsumerProps } from './props.ts'
import {
  checkImportedQueue,
  configureDeadLetterQueue,
  configureQueue,
  type QueueSettings,
  resourceOf,
} from './queue-settings.ts'
import type { Defaults } from './stores.ts'

export interface Queues {
  queue: IQueue
  deadLetterQueue: IQueue
}

/** Makes the queues that the team did not bring. New or not, both are then set and checked in the same way. */
export function prepareQueues(
  scope: Construct,
  owner: string,
  props: ConsumerProps,
  defaults: Defaults,
  minVisibility: number,
): Queues & QueueSettings & { key?: IKey } {
  const fifo = props.fifo ?? props.queue?.fifo ?? isFifo(props.queueName ?? '')
  const key = props.encryptionKey ?? props.queue?.encryptionMasterKey ?? defaults.encryptionKey
  const common: QueueProps = {
    fifo,
    encryption: key ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
    encryptionMasterKey: key && keyForQueues(key),
    enforceSSL: true,
    removalPolicy: defaults.removalPolicy,
  }
  const { queueName, contentBasedDeduplication } = props
  const queue = props.queue ?? new Queue(scope, 'Queue', { ...common, queueName, contentBasedDeduplication })
  const deadLetterQueue = props.deadLetterQueue ?? deadLetterQueueFor(scope, owner, queue, common)

  for (const [name, given] of Object.entries({ queue, deadLetterQueue })) {
    if (given.fifo === fifo) continue
    const kindOf = (isOrdered: boolean) => (isOrdered ? 'FIFO' : 'standard')
    throw new Error(
      `${owner} is ${kindOf(fifo)}, but its ${name} is a ${kindOf(given.fifo)} queue. ` +
        `SQS moves messages only between queues of one type: pass a ${kindOf(fifo)} queue, or leave ${name} out.`,
    )
  }
  if (queue.queueArn === deadLetterQueue.queueArn) {
    throw new Error(`${owner} has one queue as both queue and deadLetterQueue. Leave deadLetterQueue out.`)
  }

  const resource = resourceOf(queue)
  const deadLetterResource = resourceOf(deadLetterQueue)
  if (deadLetterResource) configureDeadLetterQueue(owner, deadLetterResource, resource)
  if (resource && props.queueSettings) {
    throw new Error(`${owner}: queueSettings describes an imported queue, and this one is not. Leave it out.`)
  }
  const settings = resource
    ? configureQueue(owner, resource, deadLetterQueue, minVisibility)
    : checkImportedQueue(owner, props.queueSettings, minVisibility)
  return { queue, deadLetterQueue, ...settings, key }
}

function deadLetterQueueFor(scope: Construct, owner: string, queue: IQueue, common: QueueProps): IQueue {
  if (!resourceOf(queue)) {
    throw new Error(`${owner} has an imported queue. Pass the target of its redrive policy as deadLetterQueue.`)
  }
  if (queue instanceof Queue && queue.deadLetterQueue) return queue.deadLetterQueue.queue
  // The queue's redrive policy will refer to it, so it goes in the queue's stack.
  const created = new Queue(Stack.of(queue) === Stack.of(scope) ? scope : queue, 'DeadLetterQueue', common)
  acknowledge(created, 'deadLetterQueue')
  return created
}

/**
 * The key, as a new queue should see it. Subscribing a queue to a topic writes the topic's ARN into the key's policy,
 * which is a cycle if the topic is under the same key, or in a stack that uses the key. So the key is opened to the
 * topic's account instead. The queue's own policy still names the one topic.
 */
function keyForQueues(key: IKey): IKey {
  const view: IKey = Object.create(key)
  view.addToResourcePolicy = (statement, allowNoOp) => key.addToResourcePolicy(byAccount(statement), allowNoOp)
  return view
}

function byAccount(statement: PolicyStatement): PolicyStatement {
  const source = statement.conditions.ArnEquals?.['aws:SourceArn']
  const reference = typeof source === 'string' && Tokenization.reverseString(source).firstToken
  if (!reference || !Reference.isReference(reference) || !('cfnResourceType' in reference.target)) return statement
  return statement.copy({ conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(reference.target).account } } })
}
