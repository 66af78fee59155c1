// An imported queue may be in any region or account, and CDK's own metrics take no notice of that.
import { Aws, CfnRule, Fn, Stack, Token, TokenComparison } from 'aws-cdk-lib'
import type { MetricOptions } from 'aws-cdk-lib/aws-cloudwatch'
import type { IQueue } from 'aws-cdk-lib/aws-sqs'
import type { Construct } from 'constructs'

/** Mappings and alarms reach only their own region. `queues` has each queue under the name of its prop. */
export function checkRegions(scope: Construct, owner: string, queues: Record<string, IQueue | undefined>): void {
  const here = Stack.of(scope).region
  for (const [prop, queue] of Object.entries(queues)) {
    const region = queue?.env.region
    if (!region || region === here || Token.isUnresolved(region)) continue
    const problem = (stack: string) =>
      `${owner}: ${prop} is in ${region}, but this stack is in ${stack}. Deploy a Reprieve in ${region}.`
    if (!Token.isUnresolved(here)) throw new Error(problem(here))
    // The stack's region is chosen at deploy, so CloudFormation checks it then.
    const assertion = { assert: Fn.conditionEquals(Aws.REGION, region), assertDescription: problem('another region') }
    new CfnRule(scope, `${prop}Region`, { assertions: [assertion] })
  }
}

export function checkSameAccount(owner: string, queue: IQueue, deadLetterQueue: IQueue): void {
  if (Token.compareStrings(queue.env.account, deadLetterQueue.env.account) !== TokenComparison.DIFFERENT) return
  throw new Error(
    `${owner}: queue is in the account ${queue.env.account}, and deadLetterQueue in ${deadLetterQueue.env.account}. ` +
      "SQS moves messages only within an account: pass a DLQ of the queue's.",
  )
}

/** Makes a metric of the queue read the account that the queue is in. */
export function inAccountOf(queue: IQueue): MetricOptions {
  return queue.env.account === Stack.of(queue).account ? {} : { account: queue.env.account }
}
