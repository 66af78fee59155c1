// Watches queues that exist already, and that this stack does not own.
import { App, Stack } from 'aws-cdk-lib'
import { Queue } from 'aws-cdk-lib/aws-sqs'
import { Reprieve } from '../../lib/cdk/index.ts'

const stack = new Stack(new App(), 'Watching', { env: { account: '123456789012', region: 'us-east-1' } })
const existing = (name: string) => Queue.fromQueueArn(stack, name, `arn:aws:sqs:us-east-1:123456789012:${name}`)

new Reprieve(stack, 'Reprieve').watch('billing', {
  deadLetterQueue: existing('billing-dlq'),
  queue: existing('billing'),
  subject: '/invoiceId',
  type: '/kind',
})
