import { queue } from '../../aws/sqs.ts'
import { replayCarrier } from '../../message/carrier.ts'
import type { Registration } from '../../settings.ts'
import { type MessageRow, type Release, type RetryVerdict, retryOf } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'

type Releaser = (seen: MessageRow, how: Omit<Release, 'at'>, mayGo: (row: MessageRow) => boolean) => Promise<boolean>

/** The first release takes a released message's carrier for a forgery. Only later ones register their mapping. */
export function takesReleases({ mappingId }: Registration): boolean {
  return mappingId !== undefined
}

/**
 * Gives a function that sends an archived message back to its queue, and says whether it did. Unlike a replay, that
 * keeps the message's generation and attempt counts. Calls made together share their SQS requests.
 */
export function releaser(context: OperatorContext, consumer: Registration): Releaser {
  if (!takesReleases(consumer)) return async () => false
  const workQueue = queue(context.call, consumer.queueUrl)

  return async (seen, how, mayGo) => {
    const release = { ...how, at: context.host.now() }
    let before = seen.verdict
    // The row comes first, or the carrier would find that it is not due. If the send is lost, a later tick repeats it.
    const row = await changeRow(context, seen, (current) => {
      const retry = retryOf(current)
      if (!retry || current.letter || hasRelease(current, release) || !mayGo(current)) return undefined
      before = retry
      return withRelease(current, retry, release)
    })
    if (!hasRelease(row, release)) return false
    try {
      await workQueue.send({ body: replayCarrier(row.id, 0), attributes: {} })
      return true
    } catch (error) {
      const undo = (current: MessageRow) => (hasRelease(current, release) ? { ...current, verdict: before } : undefined)
      await changeRow(context, row, undo)
      throw error
    }
  }
}

function hasRelease(row: MessageRow, { at, kind }: Release): boolean {
  const stored = retryOf(row)?.release
  return stored?.at === at && stored.kind === kind
}

function withRelease(row: MessageRow, retry: RetryVerdict, release: Release): MessageRow {
  // Well in the past, since the consumer's clock may be behind this one.
  const dueAt = row.cause?.at ?? 0
  const verdict: RetryVerdict = { ...retry, dueAt, parked: true, release, lost: undefined }
  return { ...row, verdict, archived: true, releases: (row.releases ?? 0) + 1 }
}
