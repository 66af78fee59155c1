import pMap from 'p-map'
import { queue } from '../../aws/sqs.ts'
import { isFifo, MINUTE, type Registration, SECOND, type WatchRegistration } from '../../settings.ts'
import { collect } from '../collect/collect.ts'
import type { OperatorContext } from '../context.ts'
import { ownConsumers } from '../context.ts'
import { readBacklog } from '../counters/backlog.ts'
import { catchUp } from '../counters/catch-up.ts'

/** When collecting and counting end, measured from the start of the tick. */
const COLLECT_MS = 45 * SECOND
const COUNT_MS = 55 * SECOND
/** Counting gets this long even if collecting overran. */
const MIN_COUNT_MS = 5 * SECOND
/** A DLQ that keeps messages for less than this is collected every `SHORT_INTERVAL_MS`, not once a minute. */
const SHORT_RETENTION_MS = 5 * MINUTE
const SHORT_INTERVAL_MS = 10 * SECOND

/**
 * Empties the DLQs that cannot wait for the sweep: the watched ones, and those of FIFO consumers to which SQS has moved
 * a message. That silences any alarm on their depth, so it then publishes the counts for Reprieve's `unsettledLetters`
 * alarm. A message that cannot be collected stays, and rings the depth alarm.
 */
export async function collectEveryMinute(context: OperatorContext): Promise<void> {
  const { host, budget } = context
  const watched = context.consumers.filter((consumer) => consumer.watched !== undefined)
  const consumers = [...watched, ...(await consumersWithMovedLetters(context))]
  if (consumers.length === 0) return
  const deadline = budget.after(COLLECT_MS)
  const expiresSoon = await pMap(watched, (watch) => hasShortRetention(context, watch), { concurrency: 25 })
  const urgent = watched.filter((_, index) => expiresSoon[index])

  await collect(context, { deadline, thorough: true, consumers })
  while (urgent.length > 0 && !deadline()) {
    await host.sleep(SHORT_INTERVAL_MS)
    await collect(context, { deadline: budget.slice(), thorough: true, consumers: urgent, asOf: host.now() })
  }

  let countsBehind = true
  try {
    const countUntil = Math.max(COUNT_MS, host.now() - context.began + MIN_COUNT_MS)
    countsBehind = !(await catchUp(context, budget.after(countUntil)))
  } finally {
    // The messages have left the DLQ, so the alarm must hear of them even if counting failed.
    await readBacklog({ ...context, consumers, removed: [] }, { countsBehind })
  }
}

/** False if SQS does not answer. Collecting from that DLQ then fails too, and the hourly sweep reports it. */
async function hasShortRetention({ call }: OperatorContext, { deadLetterQueueUrl }: WatchRegistration) {
  const attributes = await queue(call, deadLetterQueueUrl)
    .attributes('MessageRetentionPeriod')
    .catch(() => undefined)
  return Number(attributes?.MessageRetentionPeriod) * SECOND < SHORT_RETENTION_MS
}

const FULL_BATCH = 10

/**
 * The FIFO consumers whose DLQ may hold a message that SQS moved there. Its group runs on without it until it is
 * collected, so that cannot wait for the hourly sweep. Looking takes one request, and hides nothing.
 */
export async function consumersWithMovedLetters(context: OperatorContext): Promise<Registration[]> {
  async function mayHaveSome({ deadLetterQueueUrl }: Registration): Promise<boolean> {
    const batch = await context.queue(deadLetterQueueUrl).receive({ waitSeconds: 0, visibilitySeconds: 0 })
    return batch.length === FULL_BATCH || batch.some(({ movedFrom }) => movedFrom)
  }

  const fifo = ownConsumers(context).filter(({ queueArn }) => isFifo(queueArn))
  // If SQS does not answer, the next tick looks again, and the hourly sweep reports it.
  const found = await pMap(fifo, (consumer) => mayHaveSome(consumer).catch(() => false), { concurrency: 25 })
  return fifo.filter((_, index) => found[index])
}
