import pMap from 'p-map'
import { queue } from '../../aws/sqs.ts'
import { isFifo, type Registration } from '../../settings.ts'
import { type OperatorContext, ownConsumers } from '../context.ts'

const FULL_BATCH = 10

/**
 * The FIFO consumers whose DLQ may hold a message that SQS moved there. Its group runs on without it until it is
 * collected, so that cannot wait for the hourly sweep. Looking takes one request, and hides nothing.
 */
export async function consumersWithMovedLetters(context: OperatorContext): Promise<Registration[]> {
  async function mayHaveSome({ deadLetterQueueUrl }: Registration): Promise<boolean> {
    const batch = await queue(context.call, deadLetterQueueUrl).receive({ waitSeconds: 0, visibilitySeconds: 0 })
    return batch.length === FULL_BATCH || batch.some(({ movedFrom }) => movedFrom)
  }

  const fifo = ownConsumers(context).filter(({ queueArn }) => isFifo(queueArn))
  // If SQS does not answer, the next tick looks again, and the hourly sweep reports it.
  const found = await pMap(fifo, (consumer) => mayHaveSome(consumer).catch(() => false), { concurrency: 25 })
  return fifo.filter((_, index) => found[index])
}
