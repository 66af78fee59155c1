import pMap from 'p-map'
import { queue } from '../aws/sqs.ts'
import { MINUTE, SECOND, type WatchRegistration } from '../settings.ts'
import { collect } from './collect/collect.ts'
import type { OperatorContext } from './context.ts'
import { readBacklog } from './counters/backlog.ts'
import { catchUp } from './counters/catch-up.ts'

const COLLECT_MS = 45 * SECOND
const COUNT_MS = 55 * SECOND
const SHORT_RETENTION_MS = 5 * MINUTE
const SHORT_INTERVAL_MS = 10 * SECOND

/**
 * Runs every minute. Collecting takes messages out of sight of the owner's depth alarm, so the counts that ring
 * Reprieve's own are published at once. What cannot be collected stays in the DLQ, where its depth rings.
 */
export async function collectWatched(context: OperatorContext): Promise<void> {
  const { host, budget } = context
  const watched = context.consumers.filter((consumer) => consumer.watched !== undefined)
  if (watched.length === 0) return
  const deadline = budget.after(COLLECT_MS)
  const expiresSoon = await pMap(watched, (watch) => hasShortRetention(context, watch), { concurrency: 25 })
  const urgent = watched.filter((_, index) => expiresSoon[index])

  await collect(context, { deadline, thorough: true, consumers: watched })
  while (urgent.length > 0 && !deadline()) {
    await host.sleep(SHORT_INTERVAL_MS)
    await collect(context, { deadline: budget.slice(), thorough: true, consumers: urgent, asOf: host.now() })
  }
  // The first batch is always counted, since the alarm needs only one letter.
  await catchUp(context, budget.after(Math.max(COUNT_MS, host.now() - context.began + 5 * SECOND)))
  await readBacklog({ ...context, consumers: watched, removed: [] })
}

/** A DLQ that cannot be asked cannot be collected either, which the sweep reports. */
async function hasShortRetention({ call }: OperatorContext, { deadLetterQueueUrl }: WatchRegistration) {
  const attributes = await queue(call, deadLetterQueueUrl)
    .attributes('MessageRetentionPeriod')
    .catch(() => undefined)
  return Number(attributes?.MessageRetentionPeriod) * SECOND < SHORT_RETENTION_MS
}
