// Works out what CloudFormation would make of a template, with names as long as any that it would choose.
import { Stack, Stage } from 'aws-cdk-lib'

export const ACCOUNT = '123456789012'
const REGION = 'us-east-1'

export const arn = (service, resource) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`
const iam = (kind, name) => ({ Ref: name, Arn: `arn:aws:iam::${ACCOUNT}:${kind}/${name}` })

const ATTRIBUTES = {
  'AWS::SQS::Queue': (nameOf, { QueueName, FifoQueue }) => {
    QueueName ??= FifoQueue ? `${nameOf(75)}.fifo` : nameOf(80)
    return { Ref: `https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/${QueueName}`, Arn: arn('sqs', QueueName), QueueName }
  },
  'AWS::DynamoDB::Table': (nameOf) => ({ Ref: nameOf(80), Arn: arn('dynamodb', `table/${nameOf(80)}`) }),
  'AWS::S3::Bucket': (nameOf) => ({ Ref: nameOf(63).toLowerCase(), Arn: `arn:aws:s3:::${nameOf(63).toLowerCase()}` }),
  'AWS::Lambda::Function': (nameOf) => ({ Ref: nameOf(64), Arn: arn('lambda', `function:${nameOf(64)}`) }),
  'AWS::Lambda::EventSourceMapping': (nameOf) => ({ Ref: nameOf(36) }),
  'AWS::Logs::LogGroup': (nameOf) => ({ Ref: nameOf(80), Arn: arn('logs', `log-group:${nameOf(80)}:*`) }),
  'AWS::KMS::Key': (nameOf) => ({ Ref: nameOf(36), Arn: arn('kms', `key/${nameOf(36)}`) }),
  'AWS::SNS::Topic': (nameOf) => ({ Ref: arn('sns', nameOf(80)) }),
  'AWS::Events::Rule': (nameOf) => ({ Arn: arn('events', `rule/${nameOf(64)}`) }),
  'AWS::CloudWatch::Alarm': (nameOf) => ({ Ref: nameOf(80), Arn: arn('cloudwatch', `alarm:${nameOf(80)}`) }),
  'AWS::IAM::Role': (nameOf) => iam('role', nameOf(64)),
  'AWS::IAM::User': (nameOf) => iam('user', nameOf(64)),
}

const PSEUDO = {
  'AWS::Partition': 'aws',
  'AWS::Region': REGION,
  'AWS::AccountId': ACCOUNT,
  'AWS::URLSuffix': 'amazonaws.com',
  'AWS::StackId': arn('cloudformation', 'stack/Shop/5b1c9e20-0000-4000-8000-000000000000'),
}

/** Every resource of the app that a construct is in, with `Properties` resolved, and its `Ref` and `Arn`. */
export function deployedResources(construct) {
  const { stacks } = Stage.of(construct).synth()

  function attributesOf(stack, id) {
    const { Type, Properties = {} } = stack.template.Resources[id]
    // The end of a logical id is a hash of its path.
    const nameOf = (length) => `${id.slice(-8)}-${stack.stackName}-${id}`.padEnd(length, 'x').slice(0, length)
    return ATTRIBUTES[Type]?.(nameOf, Properties) ?? { Ref: id }
  }

  function output(matches) {
    for (const stack of stacks) {
      const found = Object.entries(stack.template.Outputs ?? {}).find(([id, output]) => matches(stack, id, output))
      if (found) return resolve(stack, found[1].Value)
    }
    throw new Error('No stack has that output.')
  }

  function resolve(stack, value) {
    if (Array.isArray(value)) return value.map((each) => resolve(stack, each))
    if (typeof value !== 'object' || value === null) return value
    const entries = Object.entries(value).map(([key, each]) => [key, resolve(stack, each)])
    const [name, input] = entries[0] ?? []
    const functions = {
      Ref: () => PSEUDO[input] ?? attributesOf(stack, input).Ref,
      'Fn::GetAtt': () => attributesOf(stack, input[0])[input[1]],
      'Fn::Join': () => input[1].join(input[0]),
      'Fn::Split': () => input[1].split(input[0]),
      'Fn::Select': () => input[1][input[0]],
      'Fn::ImportValue': () => output((_, __, { Export }) => Export?.Name === input),
      'Fn::GetStackOutput': () =>
        output(({ stackName }, id) => stackName === input.StackName && id === input.OutputName),
    }
    return functions[name]?.() ?? Object.fromEntries(entries)
  }

  return stacks.flatMap((stack) =>
    Object.entries(stack.template.Resources ?? {}).map(([id, { Type, Properties = {} }]) => ({
      id,
      stackName: stack.stackName,
      Type,
      Properties: resolve(stack, Properties),
      ...attributesOf(stack, id),
    })),
  )
}

export function deployedResource(construct, resources = deployedResources(construct)) {
  const stack = Stack.of(construct)
  const id = stack.resolve(stack.getLogicalId(construct.node.defaultChild ?? construct))
  return resources.find((resource) => resource.id === id && resource.stackName === stack.stackName)
}

/** A construct's properties, once deployed. */
export const deployed = (construct) => deployedResource(construct).Properties
