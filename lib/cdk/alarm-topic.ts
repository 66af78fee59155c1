import { Annotations, Aspects, Stack } from 'aws-cdk-lib'
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam'
import { CfnTopic, CfnTopicPolicy, type ITopic, Topic } from 'aws-cdk-lib/aws-sns'
import type { Construct } from 'constructs'

const CLOUDWATCH = 'cloudwatch.amazonaws.com'

/** Makes sure that CloudWatch may publish to the topic. When it may not, it drops the alarm and tells nobody. */
export function prepareAlarmTopic(scope: Construct, given: ITopic | undefined): ITopic {
  const topic = given ?? new Topic(scope, 'Alarms', { enforceSSL: true })
  const conditions = { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } }
  const allow = (actions: string[], resource: string) =>
    new PolicyStatement({ principals: [new ServicePrincipal(CLOUDWATCH)], actions, resources: [resource], conditions })

  // Any policy, even one that only demands TLS, replaces the default that lets CloudWatch in. An aspect runs at synth,
  // so it also sees a policy that the team adds later.
  Aspects.of(topic).add({
    visit(node) {
      if (node === topic.node.tryFindChild('Policy')) topic.addToResourcePolicy(allow(['sns:Publish'], topic.topicArn))
    },
  })
  if (
    topic.masterKey?.addToResourcePolicy(allow(['kms:Decrypt', 'kms:GenerateDataKey*'], '*')).statementAdded === false
  ) {
    Annotations.of(scope).addWarningV2(
      'sqs-reprieve:importedAlarmKey',
      `alarmTopic is under an imported key. Its policy must allow kms:Decrypt and kms:GenerateDataKey* to ${CLOUDWATCH}.`,
    )
  }
  scope.node.addValidation({ validate: () => [...keyProblems(topic), ...policyProblems(topic)] })
  return topic
}

function keyProblems(topic: ITopic): string[] {
  const resource = topic.node.defaultChild
  const key = CfnTopic.isCfnTopic(resource) ? resource.kmsMasterKeyId : topic.masterKey?.keyArn
  if (!/alias\/aws\/sns"/.test(textOf(topic, key))) return []
  return [
    'alarmTopic is under alias/aws/sns, which CloudWatch may not use, so every alarm would be silent. ' +
      'Give the topic a key of your own, or none.',
  ]
}

function policyProblems(topic: ITopic): string[] {
  return topic.node.root.node
    .findAll()
    .filter(CfnTopicPolicy.isCfnTopicPolicy)
    .filter((policy) => textOf(policy, policy.topics).includes(textOf(policy, topic.topicArn)))
    .filter((policy) => !textOf(policy, policy.policyDocument).includes(`"${CLOUDWATCH}"`))
    .map(
      ({ node }) =>
        `${node.path} replaces alarmTopic's policy, so every alarm would be silent. ` +
        `Allow sns:Publish to ${CLOUDWATCH} in it, or use the topic's addToResourcePolicy().`,
    )
}

function textOf(scope: Construct, value: unknown): string {
  return JSON.stringify(Stack.of(scope).resolve(value) ?? null)
}
