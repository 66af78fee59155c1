// A team's code, written for the first release. It runs unchanged on both sides of an upgrade.
import { App, Stack } from 'aws-cdk-lib'
import { Template } from 'aws-cdk-lib/assertions'
import { Key } from 'aws-cdk-lib/aws-kms'
import { consumer, LockedError, RejectedError } from 'sqs-reprieve'
import { Reprieve } from 'sqs-reprieve/cdk'
import { postgresInbox } from 'sqs-reprieve/postgres'
import * as z from 'zod'

const schema = z.object({ id: z.string(), subject: z.string(), version: z.int(), fails: z.string().optional() })
const options = {
  schema,
  key: (event) => event.id,
  subject: (event) => event.subject,
  version: (event) => event.version,
}

export const event = (id, fields = {}) => ({ id, subject: `about-${id}`, version: 1, ...fields })

const FAILURES = {
  locked: () => new LockedError('The row is locked'),
  rejected: () => new RejectedError('No such customer'),
  bug: () => new TypeError('total is not a function'),
}

/** While `isBroken`, an event fails as its `fails` says. */
export function shop(pool, { isBroken }) {
  const handled = []
  async function handle({ id, fails }, { attempt, message }) {
    if (isBroken && fails) throw FAILURES[fails]()
    handled.push({ id, attempt, message })
  }
  const consumers = {
    orders: { handler: consumer({ ...options, handle }) },
    invoices: { handler: consumer({ ...options, handle, envelope: 'eventbridge' }) },
    emails: { handler: consumer({ ...options, handle, repeatable: false }) },
    accounts: { handler: consumer({ ...options, handle }), fifo: true },
    stock: { handler: consumer({ ...options, handle, ledger: postgresInbox(pool) }) },
  }
  return { consumers, handled }
}

export const inEventBridge = (detail) => ({
  version: '0',
  id: 'bus-1',
  'detail-type': 'invoice.issued',
  source: 'billing',
  detail,
})

/** The stateful resources of a stack with a KMS key and of one without, by logical id. */
export function statefulResources(outdir) {
  process.env.CDK_VALIDATION = 'false'
  const app = new App({ outdir, context: { 'aws:cdk:bundling-stacks': [] } })
  const stacks = ['Plain', 'Encrypted'].map((name) => {
    const stack = new Stack(app, name, { env: { account: '123456789012', region: 'us-east-1' } })
    const encryptionKey = name === 'Encrypted' ? new Key(stack, 'Key') : undefined
    const reprieve = new Reprieve(stack, 'Reprieve', { encryptionKey })
    reprieve.addConsumer('orders', { entry: 'functions/orders/index.ts' })
    reprieve.addConsumer('accounts', { entry: 'functions/orders/index.ts', fifo: true })
    return stack
  })
  return Object.fromEntries(
    stacks.map((stack) => [stack.stackName, statefulOf(Template.fromStack(stack).toJSON().Resources)]),
  )
}

/** What holds data, or is named in it, and the properties whose change CloudFormation cannot make in place. */
const FIXED_PROPERTIES = {
  'AWS::DynamoDB::Table': ['TableName', 'KeySchema', 'AttributeDefinitions', 'GlobalSecondaryIndexes'],
  'AWS::DynamoDB::GlobalTable': ['TableName', 'KeySchema', 'AttributeDefinitions', 'GlobalSecondaryIndexes'],
  'AWS::S3::Bucket': ['BucketName', 'ObjectLockEnabled'],
  'AWS::SQS::Queue': ['QueueName', 'FifoQueue'],
  'AWS::SNS::Topic': ['TopicName', 'FifoTopic'],
  'AWS::Scheduler::ScheduleGroup': ['Name'],
  'AWS::IAM::Role': ['RoleName', 'Path'],
  'AWS::Lambda::Function': ['FunctionName'],
  'AWS::Logs::LogGroup': ['LogGroupName'],
  'AWS::SSM::Parameter': ['Name'],
}

function statefulOf(resources) {
  const stateful = Object.entries(resources).filter(([, { Type }]) => Type in FIXED_PROPERTIES)
  return Object.fromEntries(
    stateful.map(([id, { Type, Properties = {} }]) => [
      id,
      { Type, ...Object.fromEntries(FIXED_PROPERTIES[Type].map((name) => [name, Properties[name] ?? null])) },
    ]),
  )
}
