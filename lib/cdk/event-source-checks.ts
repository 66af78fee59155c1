import { CfnResource, Stack } from 'aws-cdk-lib'
import { CfnRule } from 'aws-cdk-lib/aws-events'
import { CfnEventSourceMapping } from 'aws-cdk-lib/aws-lambda'
import type { Construct, IConstruct } from 'constructs'
import { NO_FILTERS } from './check-props.ts'
import { overridden } from './function-checks.ts'
import type { ConsumerParts } from './permissions.ts'
import { resourceOf } from './queue-settings.ts'

/** Checks what the team may have added after `addConsumer()`: changes to its mapping, other mappings, rules and buckets. */
export function eventSourceProblems(consumer: ConsumerParts & Construct, mapping: Construct): string[] {
  const constructs = consumer.node.root.node.findAll()
  return [
    ...constructs
      .filter(CfnEventSourceMapping.isCfnEventSourceMapping)
      .flatMap((found) => (found.node.scope === mapping ? unsafeChanges(found) : competition(consumer, found))),
    ...undeliverableRules(consumer, constructs),
    ...undeliverableNotifications(consumer, constructs),
  ]
}

function unsafeChanges(mapping: CfnEventSourceMapping): string[] {
  const responses = overridden(mapping, 'FunctionResponseTypes', mapping.functionResponseTypes)
  if (overridden(mapping, 'FilterCriteria', mapping.filterCriteria))
    return [`Its event source mapping has a filter. ${NO_FILTERS}`]
  if (responses?.includes('ReportBatchItemFailures')) return []
  return ['Its event source mapping lacks ReportBatchItemFailures, so Lambda would delete failed messages. Restore it.']
}

function competition({ queue, deadLetterQueue, handler }: ConsumerParts, mapping: CfnEventSourceMapping): string[] {
  const { eventSourceArn, functionName, node } = mapping
  if (eventSourceArn === queue.queueArn) {
    return [`${node.path} also reads its queue, and would take its messages. Remove that event source.`]
  }
  if (eventSourceArn === deadLetterQueue.queueArn) {
    return [`${node.path} reads its DLQ, and would take letters before they are archived. Remove that event source.`]
  }
  if (functionName === handler.functionName) {
    return [`${node.path} feeds its function from a second source. Add a consumer, with its own function, for that.`]
  }
  return []
}

function undeliverableRules({ queue }: ConsumerParts, constructs: IConstruct[]): string[] {
  const resource = resourceOf(queue)
  if (!queue.fifo || !resource || resource.contentBasedDeduplication) return []
  const targetsQueue = (rule: CfnRule) => {
    const [targets, arn] = [rule.targets ?? [], queue.queueArn].map((value) => Stack.of(rule).resolve(value))
    return JSON.stringify(targets ?? []).includes(`"arn":${JSON.stringify(arn)}`)
  }
  return constructs
    .filter(CfnRule.isCfnRule)
    .filter(targetsQueue)
    .map(
      ({ node }) =>
        `${node.path} sends to its FIFO queue with no deduplication id, and SQS would refuse every event. ` +
        'Set contentBasedDeduplication: true.',
    )
}

function undeliverableNotifications({ queue }: ConsumerParts, constructs: IConstruct[]): string[] {
  if (!queue.fifo) return []
  // CDK makes a bucket's notifications depend on each queue that they go to.
  return constructs
    .filter((found) => CfnResource.isCfnResource(found) && found.cfnResourceType === 'Custom::S3BucketNotifications')
    .filter(({ node }) => node.dependencies.includes(queue))
    .map(
      ({ node }) =>
        `${node.path} notifies its queue, but S3 cannot send to a FIFO queue. ` +
        "Use a standard queue, or send the bucket's events through an EventBridge rule.",
    )
}
