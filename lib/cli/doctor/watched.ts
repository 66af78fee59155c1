import { formatDuration } from '../../duration.ts'
import { DAY, QUEUE_RETENTION_MS, SECOND, type WatchRegistration } from '../../settings.ts'
import type { Inspector } from '../aws/inspect.ts'
import { isRunning, redriveOf, setAttribute, updateMapping } from './checks.ts'
import { type CheckResult, resultOf } from './run-checks.ts'

/** The queues belong to someone else, so only what would keep letters from being collected or replayed is checked. */
export async function checkWatched(inspector: Inspector, watched: WatchRegistration): Promise<CheckResult[]> {
  const { name: consumer, queueUrl, deadLetterQueueUrl, deadLetterQueueArn } = watched
  const [queue, deadLetterQueue, readers] = await Promise.all([
    queueUrl ? inspector.queue(queueUrl) : undefined,
    inspector.queue(deadLetterQueueUrl),
    inspector.mappings(deadLetterQueueArn),
  ])
  const check = (name: string, problem: string | false, fix: string, severity?: 'warning') =>
    resultOf({ consumer, check: name }, problem, () => fix, severity)
  if (!deadLetterQueue || (queueUrl && !queue)) {
    const missing = deadLetterQueue ? queueUrl : deadLetterQueueUrl
    return [check('exists', `${missing} does not exist.`, `Correct watch('${consumer}') or remove it, and deploy.`)]
  }

  const rival = readers.find(isRunning)
  const target = queue && redriveOf(queue).deadLetterTargetArn
  const retentionMs = Number(deadLetterQueue.MessageRetentionPeriod) * SECOND
  return [
    check(
      'no other reader',
      rival !== undefined && `${rival.FunctionArn} also takes messages from the DLQ.`,
      updateMapping(rival, '--no-enabled'),
    ),
    check(
      'redrive target',
      target !== undefined &&
        target !== deadLetterQueueArn &&
        `The queue's dead messages go to ${target}, so a replay that fails again would not be noticed.`,
      `Give watch('${consumer}') that queue as its deadLetterQueue, and deploy.`,
    ),
    check(
      'DLQ retention',
      retentionMs < DAY &&
        `The DLQ keeps a message for ${formatDuration(retentionMs)}, counted from its first send on a standard ` +
          'queue. One that is about that old when it dies expires before anyone can collect it.',
      `Have its owner run: ${setAttribute(deadLetterQueueUrl, 'MessageRetentionPeriod', QUEUE_RETENTION_MS / SECOND)}`,
      'warning',
    ),
  ]
}
