import { Duration, Stack } from 'aws-cdk-lib'
import { AccountRootPrincipal, PolicyStatement } from 'aws-cdk-lib/aws-iam'
import { Alias, Key } from 'aws-cdk-lib/aws-kms'
import { Topic, TopicPolicy } from 'aws-cdk-lib/aws-sns'
import { Reprieve } from 'sqs-reprieve/cdk'
import { describe, expect, test } from 'vitest'
import { definitions } from '../../lib/cli/definitions.ts'
import { consumerEnvironment } from '../../lib/settings.ts'
import { entry, env, newApp, newReprieve, resourcesOf } from './app.ts'
import { ACCOUNT, deployed, deployedResource, deployedResources } from './deployed.ts'
import { deniedOf } from './iam.ts'

const context = { 'aws:SourceAccount': ACCOUNT }
const publish = (topic) => ({
  principal: 'cloudwatch.amazonaws.com',
  action: 'sns:Publish',
  resource: deployedResource(topic).Ref,
  context,
})

describe('by default', () => {
  const { stack, reprieve } = newReprieve()
  const orders = reprieve.addConsumer('orders', { entry })
  const resources = deployedResources(stack)
  const alarms = resources.filter(({ Type }) => Type === 'AWS::CloudWatch::Alarm')
  const settings = consumerEnvironment.read(deployed(orders.handler).Environment.Variables)

  test('each alarm watches its metric, at its threshold', () => {
    const rows = alarms.map(
      ({ Properties: p }) => `${p.Namespace} ${p.MetricName} ${p.Threshold} ${p.TreatMissingData}`,
    )
    expect(rows).toEqual([
      'Reprieve Sweeps 1 breaching',
      'Reprieve Ticks 1 breaching',
      'AWS/SQS ApproximateNumberOfMessagesVisible 1 notBreaching',
      'Reprieve UnsettledLetters 1 ignore',
      'Reprieve OldestLetterAge 259200 ignore',
      'Reprieve Dead 10 notBreaching',
      'Reprieve Failures.unknown 1 notBreaching',
      'Reprieve Failures.crashed 1 notBreaching',
      'Reprieve Failures.conflict 1 notBreaching',
      'AWS/SQS ApproximateAgeOfOldestMessage 3600 notBreaching',
      'AWS/Lambda Errors 1 notBreaching',
      'AWS/Scheduler InvocationDroppedCount 1 notBreaching',
      'Reprieve IncidentAge 420 notBreaching',
      'Reprieve Unreachable 1 notBreaching',
      'AWS/Lambda Throttles 1 notBreaching',
    ])
    expect(deployed(reprieve.sweepAlarm).ComparisonOperator).toBe('LessThanThreshold')
  })

  test('the dimensions are those that the function is given', () => {
    const dimensionsOf = (alarm) =>
      Object.fromEntries(deployed(alarm).Dimensions.map(({ Name, Value }) => [Name, Value]))
    expect(dimensionsOf(orders.alarms.unknownFailures)).toEqual({ Deployment: settings.deployment, Consumer: 'orders' })
    expect(dimensionsOf(reprieve.sweepAlarm)).toEqual({ Deployment: settings.deployment })
    expect(dimensionsOf(orders.alarms.droppedSchedules)).toEqual({ ScheduleGroup: settings.scheduleGroup })
    expect(settings.deadLetterQueueArn).toContain(dimensionsOf(orders.alarms.deadLetterQueueDepth).QueueName)
    expect(settings.queueArn).toContain(dimensionsOf(orders.alarms.queueAge).QueueName)
  })

  test('each description ends in a command that exists, for this stack', () => {
    const commands = Object.values(definitions()).flat()
    for (const { Properties } of alarms) {
      const [, name, rest] = /Next, run: npx --no-install reprieve (\w+)(.*) --stack Shop$/.exec(
        Properties.AlarmDescription,
      )
      const flags = commands.find((command) => command.name === name).options?.map(({ long }) => long) ?? []
      expect(flags).toEqual(expect.arrayContaining(rest.match(/--[\w-]+/g) ?? []))
    }
    expect(deployed(orders.alarms.crashedFailures).AlarmDescription).toContain('list --consumer orders --class crashed')
  })

  test('all go to the one topic, which lets CloudWatch publish', async () => {
    const request = publish(reprieve.alarmTopic)
    for (const { Properties } of alarms) expect(Properties.AlarmActions).toEqual([request.resource])
    expect(await deniedOf(resources, [request])).toEqual([])
  })

  test("the dashboard shows the consumer's alarms and graphs", () => {
    const [dashboard] = resources.filter(({ Type }) => Type === 'AWS::CloudWatch::Dashboard')
    const [status, ...graphs] = JSON.parse(dashboard.Properties.DashboardBody).widgets.map(
      (widget) => widget.properties,
    )
    expect(status.alarms).toEqual(alarms.slice(2).map(({ Arn }) => Arn))
    expect(graphs.map(({ title, metrics }) => [title, metrics.length])).toEqual([
      ['orders: outcomes', 6],
      ['orders: failed attempts', 8],
      ['orders: work queue', 3],
      ['orders: dead letters', 3],
    ])
  })
})

test("a consumer's thresholds come before the Reprieve's, and false leaves an alarm out", () => {
  const { stack, reprieve } = newReprieve({ alarms: { deadLetterRate: 50, queueAge: false }, dashboard: false })
  const orders = reprieve.addConsumer('orders', { entry })
  const refunds = reprieve.addConsumer('refunds', { entry, alarms: { queueAge: Duration.minutes(5) } })
  expect(orders.alarms.queueAge).toBeUndefined()
  expect(deployed(refunds.alarms.queueAge).Threshold).toBe(300)
  expect(deployed(refunds.alarms.deadLetterRate).Threshold).toBe(50)
  expect(resourcesOf(stack, 'AWS::CloudWatch::Dashboard')).toEqual([])
})

test('a slow function that keeps failing fails in every period of its alarm', () => {
  const slow = newReprieve().reprieve.addConsumer('slow', { entry, timeout: Duration.minutes(15) })
  expect(deployed(slow.alarms.functionErrors).Period).toBeGreaterThan(deployed(slow.queue).VisibilityTimeout)
})

test("CloudWatch can publish to a team's own topic, encrypted and demanding TLS", async () => {
  const stack = new Stack(newApp(), 'Shop', { env })
  const masterKey = new Key(stack, 'Key')
  const alarmTopic = new Topic(stack, 'Pager', { masterKey, enforceSSL: true })
  new Reprieve(stack, 'Reprieve', { alarmTopic })
  const request = publish(alarmTopic)
  const useKey = { ...request, action: 'kms:GenerateDataKey', resource: deployedResource(masterKey).Arn }
  expect(await deniedOf(deployedResources(stack), [request, useKey])).toEqual([])
})

describe("a team's own topic", () => {
  function withTopic(propsIn = () => ({})) {
    const stack = new Stack(newApp(), 'Shop', { env })
    const alarmTopic = new Topic(stack, 'Pager', propsIn(stack))
    new Reprieve(stack, 'Reprieve', { alarmTopic })
    return { stack, alarmTopic }
  }
  const subscribers = ({ topicArn }) =>
    new PolicyStatement({ principals: [new AccountRootPrincipal()], actions: ['sns:Subscribe'], resources: [topicArn] })

  test('still lets CloudWatch publish when it is given a policy later', async () => {
    const { stack, alarmTopic } = withTopic()
    alarmTopic.addToResourcePolicy(subscribers(alarmTopic))
    expect(await deniedOf(deployedResources(stack), [publish(alarmTopic)])).toEqual([])
  })

  test('keeps its default policy if it is given none', () => {
    expect(resourcesOf(withTopic().stack, 'AWS::SNS::TopicPolicy')).toEqual([])
  })

  test('is refused with a separate policy that shuts CloudWatch out', () => {
    const { stack, alarmTopic } = withTopic()
    new TopicPolicy(stack, 'Readers', { topics: [alarmTopic] }).document.addStatements(subscribers(alarmTopic))
    expect(() => deployedResources(stack)).toThrow(/Shop\/Readers.*cloudwatch.amazonaws.com/)
  })

  test("is refused under SNS's own key", () => {
    const { stack } = withTopic((scope) => ({ masterKey: Alias.fromAliasName(scope, 'Key', 'alias/aws/sns') }))
    expect(() => deployedResources(stack)).toThrow(/alias\/aws\/sns.*a key of your own/)
  })
})
