/** The jobs that empty the DLQs, and count what they held. */

import pMap from 'p-map'
import { isFifo, MINUTE, type Registration, SECOND, type WatchRegistration } from '../../settings.ts'
import { collect, FULL_BATCH } from '../collect/collect.ts'
import { type Deadline, type OperatorContext, ownConsumers, watchedQueues } from '../context.ts'
import { readBacklog } from '../counters/backlog.ts'
import { catchUp } from '../counters/catch-up.ts'

/** When counting ends, measured from the start of the tick. */
const COUNT_MS = 55 * SECOND
/** Counting gets this long even if collecting overran. */
const MIN_COUNT_MS = 5 * SECOND
/** A DLQ that keeps messages for less than this is collected every `SHORT_INTERVAL_MS`, not once a minute. */
const SHORT_RETENTION_MS = 5 * MINUTE
const SHORT_INTERVAL_MS = 10 * SECOND

/** So that no message expires in a DLQ. */
export async function collectAll(context: OperatorContext, deadline: Deadline) {
  const { intake, drained } = await collect(context, { deadline, thorough: true })
  return { intake, isUnfinished: !drained }
}

/**
 * Empties the DLQs that cannot wait for the sweep: the watched ones, and those of FIFO consumers to which SQS has moved
 * a message. That silences any alarm on their depth, so it then publishes the counts for Reprieve's `unsettledLetters`
 * alarm. A message that cannot be collected stays, and rings the depth alarm.
 */
export async function collectUrgent(context: OperatorContext, deadline: Deadline): Promise<void> {
  const { host, budget } = context
  const watched = watchedQueues(context)
  const consumers = [...watched, ...(await consumersWithMovedLetters(context))]
  if (consumers.length === 0) return
  const expiresSoon = await pMap(watched, (watch) => hasShortRetention(context, watch), { concurrency: 25 })
  const urgent = watched.filter((_, index) => expiresSoon[index])

  await collect(context, { deadline, thorough: true, consumers })
  while (urgent.length > 0 && !deadline()) {
    await host.sleep(SHORT_INTERVAL_MS)
    await collect(context, { deadline: budget.slice(), thorough: true, consumers: urgent, asOf: host.now() })
  }

  const countUntil = Math.max(COUNT_MS, host.now() - context.began + MIN_COUNT_MS)
  await countAndPublish({ ...context, consumers, removed: [] }, budget.after(countUntil))
}

export async function countAndPublish(context: OperatorContext, deadline: Deadline) {
  let countsBehind = true
  try {
    countsBehind = !(await catchUp(context, deadline))
    return { countsBehind, isUnfinished: countsBehind }
  } finally {
    // The messages have left the DLQ, so the alarm must hear of them even if counting failed.
    await readBacklog(context, { countsBehind })
  }
}

/** False if SQS does not answer. Collecting from that DLQ then fails too, and the hourly sweep reports it. */
async function hasShortRetention(context: OperatorContext, { deadLetterQueueUrl }: WatchRegistration) {
  const attributes = await context
    .queue(deadLetterQueueUrl)
    .attributes('MessageRetentionPeriod')
    .catch(() => undefined)
  return Number(attributes?.MessageRetentionPeriod) * SECOND < SHORT_RETENTION_MS
}

/**
 * The FIFO consumers whose DLQ may hold a message that SQS moved there. Its group runs on without it until it is
 * collected, so that cannot wait for the hourly sweep. Looking takes one request, and hides nothing.
 */
async function consumersWithMovedLetters(context: OperatorContext): Promise<Registration[]> {
  async function mayHaveSome({ deadLetterQueueUrl }: Registration): Promise<boolean> {
    const batch = await context.queue(deadLetterQueueUrl).receive({ waitSeconds: 0, visibilitySeconds: 0 })
    return batch.length === FULL_BATCH || batch.some(({ movedFrom }) => movedFrom)
  }

  const fifo = ownConsumers(context).filter(({ queueArn }) => isFifo(queueArn))
  // If SQS does not answer, the next tick looks again, and the hourly sweep reports it.
  const found = await pMap(fifo, (consumer) => mayHaveSome(consumer).catch(() => false), { concurrency: 25 })
  return fifo.filter((_, index) => found[index])
}
