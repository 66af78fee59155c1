import { CfnParameter, Duration } from 'aws-cdk-lib'
import { Rule, Schedule } from 'aws-cdk-lib/aws-events'
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets'
import { ServicePrincipal } from 'aws-cdk-lib/aws-iam'
import { Alias } from 'aws-cdk-lib/aws-kms'
import {
  ApplicationLogLevel,
  Function as LambdaFunction,
  LoggingFormat,
  Runtime,
  TenancyConfig,
} from 'aws-cdk-lib/aws-lambda'
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources'
import { LogGroup, LogGroupClass } from 'aws-cdk-lib/aws-logs'
import { Bucket } from 'aws-cdk-lib/aws-s3'
import { SqsDestination } from 'aws-cdk-lib/aws-s3-notifications'
import { Queue } from 'aws-cdk-lib/aws-sqs'
import { expect, test } from 'vitest'
import { entry, newReprieve, ownFunction } from './app.ts'

const work = (stack, props = {}) => new Queue(stack, 'Work', props)
const dead = (stack, props = {}) => new Queue(stack, 'Dead', props)
const imported = (stack, name) => Queue.fromQueueArn(stack, name, `arn:aws:sqs:us-east-1:123456789012:${name}`)
const redrive = (stack, maxReceiveCount) => ({ deadLetterQueue: { queue: new Queue(stack, 'Old'), maxReceiveCount } })
const stated = { visibilityTimeout: Duration.minutes(3), retentionPeriod: Duration.days(14), maxReceiveCount: 1000 }

test.each([
  ['an event filter', () => ({ filters: [] }), /Lambda deletes .* Filter at the SNS subscription/],
  [
    'too short a visibility',
    (s) => ({ queue: work(s, { visibilityTimeout: Duration.seconds(179) }) }),
    /is 179 seconds.*Set it to 180 seconds/,
  ],
  [
    'a queue that keeps four days',
    (s) => ({ queue: work(s, { retentionPeriod: Duration.days(4) }) }),
    /queue keeps messages for 4 days.*Duration.days\(14\)/,
  ],
  [
    'a DLQ that keeps four days',
    (s) => ({ deadLetterQueue: dead(s, { retentionPeriod: Duration.days(4) }) }),
    /DLQ keeps messages for 4 days/,
  ],
  [
    'a standard DLQ for a FIFO queue',
    (s) => ({ fifo: true, deadLetterQueue: dead(s) }),
    /deadLetterQueue is a standard queue.*pass a FIFO queue/,
  ],
  [
    'a FIFO DLQ for a standard queue',
    (s) => ({ deadLetterQueue: dead(s, { fifo: true }) }),
    /deadLetterQueue is a FIFO queue/,
  ],
  ['fifo with a standard queue', (s) => ({ fifo: true, queue: work(s) }), /its queue is a standard queue/],
  [
    'a redrive after three receives',
    (s) => ({ queue: work(s, redrive(s, 3)) }),
    /maxReceiveCount is 3.*Set it to 1000/,
  ],
  [
    'a redrive that comes too late',
    (s) => ({ queue: work(s, { ...redrive(s, 1000), visibilityTimeout: Duration.hours(1) }) }),
    /Set it to 168/,
  ],
  [
    'a redrive to another queue',
    (s) => ({ queue: work(s, redrive(s, 1000)), deadLetterQueue: dead(s) }),
    /redrives to a queue other than/,
  ],
  ['a DLQ with a DLQ', (s) => ({ deadLetterQueue: dead(s, redrive(s, 3)) }), /DLQ of its own/],
  [
    'a DLQ too small for a message',
    (s) => ({ deadLetterQueue: dead(s, { maxMessageSizeBytes: 262_144 }) }),
    /262144 bytes/,
  ],
  [
    'one queue as both',
    (s) => ({ queue: work(s), deadLetterQueue: s.node.findChild('Work') }),
    /both queue and deadLetterQueue/,
  ],
  [
    'a setting that only CloudFormation knows',
    (s) => ({
      queue: work(s, {
        visibilityTimeout: Duration.seconds(new CfnParameter(s, 'P', { type: 'Number' }).valueAsNumber),
      }),
    }),
    /known at synth/,
  ],
  ['an imported queue with no DLQ', (s) => ({ queue: imported(s, 'work') }), /Pass the target of its redrive policy/],
  [
    'an imported queue left undescribed',
    (s) => ({ queue: imported(s, 'work'), deadLetterQueue: imported(s, 'dead') }),
    /180 seconds.*1000.*queueSettings/,
  ],
  [
    'an imported queue that is set unsafely',
    (s) => ({
      queue: imported(s, 'work'),
      deadLetterQueue: imported(s, 'dead'),
      queueSettings: { ...stated, maxReceiveCount: 5 },
    }),
    /maxReceiveCount is 5/,
  ],
  ['queueSettings for a new queue', () => ({ queueSettings: stated }), /describes an imported queue/],
  ['a big batch with no window', () => ({ batchSize: 11 }), /batchSize is 11.*maxBatchingWindow/],
  [
    'a window on FIFO',
    () => ({ fifo: true, maxBatchingWindow: Duration.seconds(1) }),
    /is FIFO.*cannot have a maxBatchingWindow/,
  ],
  ['a misspelt prop', () => ({ batchsize: 5 }), /Did you mean "batchSize"/],
  ['a misspelt alarm', () => ({ alarms: { queueage: false } }), /Did you mean "queueAge"/],
  [
    'a threshold of zero',
    () => ({ alarms: { deadLetterRate: 0 } }),
    /alarms.deadLetterRate must be a count of 1 or more/,
  ],
  ['a number for an age', () => ({ alarms: { queueAge: 60 } }), /alarms.queueAge must be a Duration/],
  [
    'a key alias',
    (s) => ({ encryptionKey: Alias.fromAliasName(s, 'Key', 'alias/mine') }),
    /is an alias.*Key.fromKeyArn/,
  ],
  ['neither entry nor handler', () => ({ entry: undefined }), /needs one of entry/],
  ['both entry and handler', (s) => ({ handler: ownFunction(s) }), /needs one of entry/],
  [
    'a timeout beside a handler',
    (s) => ({ entry: undefined, handler: ownFunction(s), timeout: Duration.minutes(1) }),
    /timeout would be ignored/,
  ],
  [
    'an imported function',
    (s) => ({ entry: undefined, handler: LambdaFunction.fromFunctionName(s, 'F', 'f') }),
    /not an import/,
  ],
])('%s is refused, with the fix', (_, propsIn, error) => {
  const { stack, reprieve } = newReprieve()
  const props = { entry, ...propsIn(stack) }
  expect(() => reprieve.addConsumer('orders', props)).toThrow(error)
})

test.each(['', 'a#b', 'a/b', 'a*', ':runs', '..', 'é', 'two words', 'x'.repeat(81), undefined])(
  '%j cannot name a consumer',
  (name) => {
    expect(() => newReprieve().reprieve.addConsumer(name, { entry })).toThrow('cannot name a consumer')
  },
)

test('two consumers cannot share a name or a DLQ', () => {
  const { reprieve } = newReprieve()
  const { deadLetterQueue } = reprieve.addConsumer('orders', { entry })
  expect(() => reprieve.addConsumer('orders', { entry })).toThrow('already has a consumer named "orders"')
  expect(() => reprieve.addConsumer('refunds', { entry, deadLetterQueue })).toThrow(
    '"orders" and "refunds" share a DLQ',
  )
})

test('a service cannot be an operator', () => {
  expect(() => newReprieve().reprieve.grantOperate(new ServicePrincipal('sns.amazonaws.com'))).toThrow(
    'role, user or group',
  )
})

const mappingOf = (consumer) => consumer.node.findChild('Mapping').node.defaultChild

test.each([
  [
    'a filter on the mapping',
    (c) => Object.assign(mappingOf(c), { filterCriteria: { filters: [{ pattern: '{}' }] } }),
    /has a filter/,
  ],
  [
    'whole-batch responses',
    (c) => Object.assign(mappingOf(c), { functionResponseTypes: [] }),
    /lacks ReportBatchItemFailures/,
  ],
  [
    'another reader of the queue',
    (c, s) => ownFunction(s).addEventSource(new SqsEventSource(c.queue)),
    /also reads its queue/,
  ],
  [
    'a reader of the DLQ',
    (c, s) => ownFunction(s).addEventSource(new SqsEventSource(c.deadLetterQueue)),
    /reads its DLQ/,
  ],
  [
    'a second source for the function',
    (c, s) => c.handler.addEventSource(new SqsEventSource(work(s))),
    /second source/,
  ],
  [
    'a filter as a raw override',
    (c) => mappingOf(c).addPropertyOverride('FilterCriteria.Filters', [{}]),
    /has a filter/,
  ],
  [
    'partial responses deleted',
    (c) => mappingOf(c).addPropertyDeletionOverride('FunctionResponseTypes'),
    /lacks Report/,
  ],
  ['an environment over 4 KB', (c) => c.handler.addEnvironment('BIG', 'x'.repeat(3500)), /Lambda allows 4096/],
])('%s, added afterwards, fails the synth', (_, change, error) => {
  const { app, stack, reprieve } = newReprieve()
  change(reprieve.addConsumer('orders', { entry }), stack)
  expect(() => app.synth()).toThrow(error)
})

test('an EventBridge rule needs content-based deduplication on a FIFO queue', () => {
  const synth = (contentBasedDeduplication) => {
    const { app, stack, reprieve } = newReprieve()
    const { queue } = reprieve.addConsumer('orders', { entry, fifo: true, contentBasedDeduplication })
    const targets = [new SqsQueue(queue, { messageGroupId: 'all' })]
    new Rule(stack, 'Rule', { schedule: Schedule.rate(Duration.days(1)), targets })
    return app.synth()
  }
  expect(() => synth(false)).toThrow('Set contentBasedDeduplication: true')
  expect(synth(true).stacks).toHaveLength(1)
})

test('a bucket cannot notify a FIFO queue', () => {
  const synth = (notified) => {
    const { app, stack, reprieve } = newReprieve()
    const consumers = {
      fifo: reprieve.addConsumer('orders', { handler: ownFunction(stack), fifo: true }),
      standard: reprieve.addConsumer('files', { entry }),
    }
    new Bucket(stack, 'Uploads').addObjectCreatedNotification(new SqsDestination(consumers[notified].queue))
    return app.synth()
  }
  expect(() => synth('fifo')).toThrow(/Uploads.*S3 cannot send to.*EventBridge/)
  expect(synth('standard').stacks).toHaveLength(1)
})

const logsAt = (applicationLogLevelV2) => ({ loggingFormat: LoggingFormat.JSON, applicationLogLevelV2 })

function synthWith(propsIn, change = () => {}) {
  const { app, stack, reprieve } = newReprieve()
  const handler = ownFunction(stack, propsIn(stack))
  reprieve.addConsumer('orders', { handler })
  change(handler.node.defaultChild)
  return app.synth()
}

test.each([
  ['logs at WARN', () => logsAt(ApplicationLogLevel.WARN), /logs at WARN.*metrics.*INFO/],
  [
    'logs to an Infrequent Access group',
    (s) => ({ logGroup: new LogGroup(s, 'Logs', { logGroupClass: LogGroupClass.INFREQUENT_ACCESS }) }),
    /INFREQUENT_ACCESS.*metrics.*STANDARD/,
  ],
  ['runs Python', () => ({ runtime: Runtime.PYTHON_3_13 }), /python3.13.*Node.js 20.*watch\(\)/],
  ['runs Node 18', () => ({ runtime: Runtime.NODEJS_18_X }), /nodejs18.x.*Node.js 20/],
  ['is durable', () => ({ durableConfig: { executionTimeout: Duration.minutes(5) } }), /durable.*Remove durableConfig/],
  ['isolates tenants', () => ({ tenancyConfig: TenancyConfig.PER_TENANT }), /isolates tenants.*Remove tenancyConfig/],
  [
    'isolates tenants by a raw override',
    () => ({}),
    /isolates tenants/,
    (resource) => resource.addPropertyOverride('TenancyConfig', { TenantIsolationMode: 'PER_TENANT' }),
  ],
  [
    'runs on Managed Instances',
    () => ({}),
    /Managed Instances/,
    (resource) => {
      resource.capacityProviderConfig = { lambdaManagedInstancesCapacityProviderConfig: { capacityProviderArn: 'arn' } }
    },
  ],
])('a function that %s fails the synth, with the reason', (_, propsIn, error, change?) => {
  expect(() => synthWith(propsIn, change)).toThrow(error)
})

test("a function that logs JSON at INFO passes, beside another's Infrequent Access group", () => {
  const propsIn = (stack) => {
    new LogGroup(stack, 'Other', { logGroupClass: LogGroupClass.INFREQUENT_ACCESS })
    return { ...logsAt(ApplicationLogLevel.INFO), logGroup: new LogGroup(stack, 'Logs') }
  }
  expect(synthWith(propsIn).stacks).toHaveLength(1)
})
