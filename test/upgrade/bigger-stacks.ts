import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam'
import { Queue } from 'aws-cdk-lib/aws-sqs'
import { statefulResources } from './stacks.ts'

/** As `statefulResources`, for stacks that also use what 0.2.0 added: a watched queue and grants with a scope. */
export const biggerStatefulResources = (outdir?: string) =>
  statefulResources(outdir, (reprieve, stack) => {
    const queue = (name: string) => Queue.fromQueueArn(stack, name, `arn:aws:sqs:us-east-1:123456789012:${name}`)
    reprieve.watch('billing', { queue: queue('billing'), deadLetterQueue: queue('billing-dlq') })
    const onCall = new Role(stack, 'OnCall', { assumedBy: new AccountRootPrincipal() })
    reprieve.grantRead(onCall)
    reprieve.grantOperate(onCall, { consumers: ['orders'] })
  })
