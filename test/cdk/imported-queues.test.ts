import { Duration, Fn, Stack } from 'aws-cdk-lib'
import { Queue } from 'aws-cdk-lib/aws-sqs'
import { Reprieve } from 'sqs-reprieve/cdk'
import { describe, expect, test } from 'vitest'
import { entry, env, newApp, newReprieve, resourceOf, resourcesOf, templateOf } from './app.ts'

const OTHER_ACCOUNT = '210987654321'
const queueSettings = {
  visibilityTimeout: Duration.minutes(3),
  retentionPeriod: Duration.days(14),
  maxReceiveCount: 1000,
}

const byArn = (stack, name, { region = env.region, account = env.account } = {}) =>
  Queue.fromQueueArn(stack, name, `arn:aws:sqs:${region}:${account}:${name}`)
const byToken = (stack, name, fifo?) => Queue.fromQueueAttributes(stack, name, { queueArn: Fn.importValue(name), fifo })
const pairIn = (stack, place) => ({
  queue: byArn(stack, 'work', place),
  deadLetterQueue: byArn(stack, 'dead', place),
  queueSettings,
})

describe('a FIFO queue whose ARN is a token', () => {
  test.each([
    ['queue', (s) => ({ fifo: true, queue: byToken(s, 'work'), deadLetterQueue: byToken(s, 'dead') })],
    ['queue', (s) => ({ queue: byToken(s, 'work'), deadLetterQueue: byArn(s, 'dead.fifo') })],
    ['deadLetterQueue', (s) => ({ queue: byToken(s, 'work', true), deadLetterQueue: byToken(s, 'dead') })],
  ])('is refused as %s, with advice on how to import it', (name, propsIn) => {
    const { stack, reprieve } = newReprieve()
    expect(() => reprieve.addConsumer('orders', { entry, queueSettings, ...propsIn(stack) })).toThrow(
      new RegExp(`whether its ${name} is FIFO.*Queue.fromQueueAttributes\\(.*fifo: true`),
    )
  })

  test('is accepted once that advice is followed', () => {
    const { stack, reprieve } = newReprieve()
    const [queue, deadLetterQueue] = ['work', 'dead'].map((name) => byToken(stack, name, true))
    const orders = reprieve.addConsumer('orders', { entry, queue, deadLetterQueue, queueSettings })
    expect(resourceOf(orders.mapping).Properties.EventSourceArn).toEqual({ 'Fn::ImportValue': 'work' })
    expect(orders.schedules).toBeUndefined()
  })
})

describe('queues of another account', () => {
  const accountOf = (alarm) => resourceOf(alarm).Properties.Metrics?.[0].AccountId

  test("have their alarms and graphs on that account's metrics", () => {
    const { stack, reprieve } = newReprieve()
    const place = { account: OTHER_ACCOUNT }
    const orders = reprieve.addConsumer('orders', { entry, ...pairIn(stack, place) })
    const billing = reprieve.watch('billing', { deadLetterQueue: byArn(stack, 'billing-dlq', place) })
    const nearby = reprieve.watch('nearby', { deadLetterQueue: byArn(stack, 'nearby-dlq') })

    const abroad = [orders.alarms.queueAge, orders.alarms.deadLetterQueueDepth, billing.alarms.deadLetterQueueDepth]
    expect(abroad.map(accountOf)).toEqual(Array(3).fill(OTHER_ACCOUNT))
    const here = [nearby.alarms.deadLetterQueueDepth, billing.alarms.unsettledLetters]
    expect(here.map(accountOf)).toEqual([undefined, undefined])

    const [dashboard] = resourcesOf(stack, 'AWS::CloudWatch::Dashboard')
    const graphed = dashboard.Properties.DashboardBody['Fn::Join'][1].join('').match(/\["AWS\/SQS".*?\]/g)
    expect(graphed).toEqual(Array(4).fill(expect.stringContaining(`"accountId":"${OTHER_ACCOUNT}"`)))
  })

  test('are refused as the DLQ of a queue in this one', () => {
    const { stack, reprieve } = newReprieve()
    const deadLetterQueue = byArn(stack, 'dead', { account: OTHER_ACCOUNT })
    expect(() => reprieve.addConsumer('orders', { entry, deadLetterQueue })).toThrow(
      /queue is in the account 123456789012.*deadLetterQueue in 210987654321/,
    )
  })
})

describe('queues of another region', () => {
  const region = 'eu-west-1'

  test.each([
    ['queue', (stack) => pairIn(stack, { region })],
    ['deadLetterQueue', (stack) => ({ deadLetterQueue: byArn(stack, 'dead', { region }) })],
  ])("are refused as a consumer's %s", (name, propsIn) => {
    const { stack, reprieve } = newReprieve()
    expect(() => reprieve.addConsumer('orders', { entry, ...propsIn(stack) })).toThrow(
      `${name} is in eu-west-1, but this stack is in us-east-1. Deploy a Reprieve in eu-west-1`,
    )
  })

  test('are left for CloudFormation to refuse, when the stack names no region', () => {
    const stack = new Stack(newApp(), 'Shop')
    const reprieve = new Reprieve(stack, 'Reprieve')
    reprieve.watch('billing', { deadLetterQueue: byArn(stack, 'dead', { region }) })
    reprieve.addConsumer('orders', { entry })
    const { CheckBootstrapVersion, ...rules } = templateOf(stack).Rules
    const assertion = {
      Assert: { 'Fn::Equals': [{ Ref: 'AWS::Region' }, region] },
      AssertDescription: expect.stringMatching(/"billing": deadLetterQueue is in eu-west-1/),
    }
    expect(Object.values(rules)).toEqual([{ Assertions: [assertion] }])
  })
})
