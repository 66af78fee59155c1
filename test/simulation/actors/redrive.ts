import type { Simulation } from '../world/simulation.ts'

/**
 * SQS's "Start DLQ redrive": each message goes back as a new one, attributes and all. Those with no cause attribute are
 * left in the DLQ, since nothing could tell the consumer whose they are.
 */
export function redriveDlq({ plan, random, journal, world, consumer, deadLetterQueue }: Simulation): void {
  for (const dead of deadLetterQueue.receive(10, 1)) {
    const cause = dead.attributes['reprieve.cause']
    if (!cause) continue
    const { MessageId } = world.sqs.operations.SendMessage({
      QueueUrl: consumer.settings.queueUrl,
      MessageBody: dead.body,
      MessageAttributes: dead.attributes,
      MessageGroupId: dead.groupId,
      MessageDeduplicationId: plan.fifo ? random.uuid() : undefined,
    })
    deadLetterQueue.delete(deadLetterQueue.receiptHandleOf(dead))
    journal.redriven(MessageId, JSON.parse(cause.StringValue))
  }
}
