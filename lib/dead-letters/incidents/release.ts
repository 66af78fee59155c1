import { queue } from '../../aws/sqs.ts'
import { replayCarrier } from '../../message/carrier.ts'
import type { Registration } from '../../settings.ts'
import { type MessageRow, type Release, retryOf } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'

export type Releaser = ReturnType<typeof releaser>

/**
 * Gives a function that sends an archived message back to its queue, and says whether it did. Unlike a replay, that
 * keeps the message's generation and attempt counts. Calls made together share their SQS requests.
 */
export function releaser(context: OperatorContext, { queueUrl }: Registration) {
  const workQueue = queue(context.call, queueUrl)

  return async (seen: MessageRow, how: Omit<Release, 'at'>, mayGo: (row: MessageRow) => boolean): Promise<boolean> => {
    const release = { ...how, at: context.host.now() }
    const isReleased = (row: MessageRow) =>
      retryOf(row)?.release?.at === release.at && retryOf(row)?.release?.kind === how.kind
    let before = seen.verdict
    // The row comes first, or the carrier would find that it is not due. If the send is lost, a later tick repeats it.
    const row = await changeRow(context, seen, (current) => {
      const retry = retryOf(current)
      if (!retry || current.letter || isReleased(current) || !mayGo(current)) return undefined
      before = retry
      // Well in the past, since the consumer's clock may be behind this one.
      const dueAt = current.cause?.at ?? 0
      const releases = (current.releases ?? 0) + 1
      return {
        ...current,
        archived: true,
        releases,
        verdict: { ...retry, dueAt, parked: true, release, lost: undefined },
      }
    })
    if (!isReleased(row)) return false
    try {
      await workQueue.send({ body: replayCarrier(row.id, 0), attributes: {} })
      return true
    } catch (error) {
      await changeRow(context, row, (current) => (isReleased(current) ? { ...current, verdict: before } : undefined))
      throw error
    }
  }
}
