import {
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SendMessageBatchCommand,
  SQSClient,
  type SQSClientConfig,
} from '@aws-sdk/client-sqs'
import type { SdkCall } from './transport.ts'

export function connect(config: SQSClientConfig): SdkCall {
  // Otherwise the SDK calls the host in the queue's URL, whatever endpoint is configured.
  const sqs = new SQSClient({ ...config, useQueueUrlAsEndpoint: false })
  return (operation, input, options) => {
    switch (operation) {
      case 'SendMessageBatch':
        return sqs.send(new SendMessageBatchCommand(input), options)
      case 'ChangeMessageVisibilityBatch':
        return sqs.send(new ChangeMessageVisibilityBatchCommand(input), options)
      case 'DeleteMessageBatch':
        return sqs.send(new DeleteMessageBatchCommand(input), options)
      case 'ReceiveMessage':
        return sqs.send(new ReceiveMessageCommand(input), options)
      case 'GetQueueAttributes':
        return sqs.send(new GetQueueAttributesCommand(input), options)
      default:
        throw new Error(`Reprieve does not call SQS's ${operation}.`)
    }
  }
}
