import { Stack } from 'aws-cdk-lib'
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam'
import { Key } from 'aws-cdk-lib/aws-kms'
import { Queue } from 'aws-cdk-lib/aws-sqs'
import { describe, expect, test } from 'vitest'
import { newReprieve } from './app.ts'
import { arn, deployedResource, deployedResources } from './deployed.ts'
import { allowedOf, deniedOf } from './iam.ts'

const theirs = (stack, name) => Queue.fromQueueArn(stack, name.replace('.', '-'), arn('sqs', name))

describe('a watched queue', () => {
  const { stack, reprieve } = newReprieve()
  const onCall = new Role(stack, 'OnCall', { assumedBy: new AccountRootPrincipal() })
  reprieve.grantOperate(onCall, { consumers: ['billing'] })
  const queues = { deadLetterQueue: theirs(stack, 'billing-dlq'), queue: theirs(stack, 'billing') }
  const billing = reprieve.watch('billing', { ...queues, subject: '/invoiceId' })
  reprieve.watch('audit', { deadLetterQueue: theirs(stack, 'audit-dlq.fifo') })

  // Reprieve is never told of this key. Its default policy defers to IAM.
  const key = new Key(stack, 'TheirKey')

  const resources = deployedResources(stack)
  const principal = deployedResource(reprieve.replayFunction.role, resources).Arn
  const onQueue = (name, ...actions) =>
    actions.map((action) => ({ principal, action: `sqs:${action}`, resource: arn('sqs', name) }))
  const onKey = (action, via?) => ({
    principal,
    action,
    resource: deployedResource(key, resources).Arn,
    context: via && { 'kms:ViaService': via },
  })
  const DRAIN = ['ReceiveMessage', 'DeleteMessage', 'GetQueueAttributes']
  const MANAGE = ['PurgeQueue', 'SetQueueAttributes', 'DeleteQueue', 'StartMessageMoveTask', 'ChangeMessageVisibility']

  test('can be drained and sent to, under any key', async () => {
    const needed = [
      ...onQueue('billing-dlq', ...DRAIN),
      ...onQueue('audit-dlq.fifo', ...DRAIN),
      ...onQueue('billing', 'SendMessage', 'GetQueueAttributes'),
      ...['kms:Decrypt', 'kms:GenerateDataKey'].map((action) => onKey(action, 'sqs.us-east-1.amazonaws.com')),
    ]
    expect(await deniedOf(resources, needed)).toEqual([])
  })

  test("lets Reprieve do nothing else to its owner's queues, keys or functions", async () => {
    const operator = deployedResource(onCall, resources).Arn
    const others = [
      ...onQueue('billing-dlq', 'SendMessage', ...MANAGE),
      ...onQueue('billing', 'ReceiveMessage', 'DeleteMessage', ...MANAGE),
      ...onQueue('audit.fifo', 'SendMessage', ...DRAIN),
      ...onQueue('billing-dlq-2', ...DRAIN),
      ...onQueue('billing', 'SendMessage').map((request) => ({ ...request, principal: operator })),
      onKey('kms:Decrypt'),
      onKey('kms:Decrypt', 's3.us-east-1.amazonaws.com'),
      { principal, action: 'lambda:InvokeFunction', resource: arn('lambda', 'function:billing') },
    ]
    expect(await allowedOf(resources, others)).toEqual([])
  })

  test('gains no queue, policy or mapping, and is registered with its pointers', () => {
    expect(resources.filter(({ Type }) => /SQS|EventSourceMapping/.test(Type))).toEqual([])
    expect(JSON.parse(deployedResource(billing.registration, resources).Properties.Value)).toMatchObject({
      watched: { subject: '/invoiceId' },
      queueUrl: 'https://sqs.us-east-1.amazonaws.com/123456789012/billing',
    })
  })

  test('rings as soon as one letter is collected, or cannot be', () => {
    const { unsettledLetters, deadLetterQueueDepth } = billing.alarms
    const rings = { Threshold: 1, EvaluationPeriods: 1, Statistic: 'Maximum', AlarmActions: [expect.any(String)] }
    expect(
      [unsettledLetters, deadLetterQueueDepth].map((alarm) => deployedResource(alarm, resources).Properties),
    ).toMatchObject([
      {
        ...rings,
        MetricName: 'UnsettledLetters',
        Dimensions: expect.arrayContaining([{ Name: 'Consumer', Value: 'billing' }]),
      },
      { ...rings, Dimensions: [{ Name: 'QueueName', Value: 'billing-dlq' }] },
    ])
  })
})

test.each([
  ['no DLQ', () => ({}), 'deadLetterQueue must be a queue'],
  ['an ARN for a queue', (deadLetterQueue) => ({ deadLetterQueue, queue: arn('sqs', 'a') }), 'Queue.fromQueueArn()'],
  ['the DLQ as its queue', (deadLetterQueue) => ({ deadLetterQueue, queue: deadLetterQueue }), 'are the same'],
  ['a field name for a pointer', (deadLetterQueue) => ({ deadLetterQueue, subject: 'id' }), 'Give a JSON Pointer'],
  ['a misspelt option', (deadLetterQueue) => ({ deadLetterQueue, subjet: '/id' }), 'subject'],
  [
    'a queue of another region',
    (queue) => ({
      deadLetterQueue: Queue.fromQueueArn(Stack.of(queue), 'Far', 'arn:aws:sqs:eu-west-1:123456789012:far'),
    }),
    'Deploy a Reprieve in eu-west-1',
  ],
])('watch() refuses %s', (_name, propsOf, message) => {
  const { stack, reprieve } = newReprieve()
  expect(() => reprieve.watch('billing', propsOf(theirs(stack, 'dlq')))).toThrow(message)
})

test('a DLQ is watched only once', () => {
  const { stack, reprieve } = newReprieve()
  const deadLetterQueue = theirs(stack, 'dlq')
  reprieve.watch('billing', { deadLetterQueue })
  expect(() => reprieve.watch('shipping', { deadLetterQueue })).toThrow('share a DLQ')
})
