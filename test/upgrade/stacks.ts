// What a team's stacks hold that an update must not replace.
import { App, Stack } from 'aws-cdk-lib'
import { Template } from 'aws-cdk-lib/assertions'
import { Key } from 'aws-cdk-lib/aws-kms'
import { Reprieve } from 'sqs-reprieve/cdk'

/** The stateful resources of a stack with a KMS key and of one without, by logical id. `extend` adds to each. */
export function statefulResources(outdir?: string, extend = (_reprieve: Reprieve, _stack: Stack) => {}) {
  process.env.CDK_VALIDATION = 'false'
  const app = new App({ outdir, context: { 'aws:cdk:bundling-stacks': [] } })
  const stacks = ['Plain', 'Encrypted'].map((name) => {
    const stack = new Stack(app, name, { env: { account: '123456789012', region: 'us-east-1' } })
    const encryptionKey = name === 'Encrypted' ? new Key(stack, 'Key') : undefined
    const reprieve = new Reprieve(stack, 'Reprieve', { encryptionKey })
    reprieve.addConsumer('orders', { entry: 'functions/orders/index.ts' })
    reprieve.addConsumer('accounts', { entry: 'functions/orders/index.ts', fifo: true })
    extend(reprieve, stack)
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
