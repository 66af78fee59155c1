import pMap from 'p-map'
import { replayCarrier } from '../../message/carrier.ts'
import { isIncidentClass } from '../../policy/incident.ts'
import { type Registration, SECOND } from '../../settings.ts'
import { type MessageRow, type Release, retryOf } from '../../store/message-row.ts'
import { type Releasing, recordRelease } from '../../store/transitions/waiting.ts'
import { isIn } from '../../store/where.ts'
import { AT_ONCE, type Deadline, type OperatorContext, ownConsumers } from '../context.ts'
import type { Waiting } from '../query/waiting.ts'
import { readManyRows } from '../table/rows.ts'

export type Releaser = ReturnType<typeof releaserOf>

const FIRST_POLL_MS = SECOND / 2
const MAX_POLL_MS = 8 * SECOND
/** After this, a slow message is not waited for any longer. */
const OUTCOME_TIMEOUT_MS = 30 * SECOND

/**
 * Sends an archived message back to its queue, and says whether it did. Unlike a replay, that keeps the message's
 * generation and attempt counts.
 */
export async function release(
  context: OperatorContext,
  seen: MessageRow,
  how: Releasing,
  mayGo: (row: MessageRow) => boolean,
): Promise<boolean> {
  const consumer = ownConsumers(context).find(({ name }) => name === seen.consumer)
  const groupId = how.groupId ?? retryOf(seen)?.groupId
  // The row comes first, or the carrier would find that it is not due. If the send is lost, a later tick repeats it.
  const undo = consumer && (await recordRelease(context, seen, { ...how, groupId }, mayGo))
  if (!undo) return false
  try {
    await context.queue(consumer.queueUrl).send({ body: replayCarrier(seen.id, 0), attributes: {}, groupId })
    return true
  } catch (error) {
    await undo()
    throw error
  }
}

/** What one tick does with one consumer's parked messages: it releases some, and waits to see how they fare. */
export function releaserOf(context: OperatorContext, consumer: Registration, deadline: Deadline) {
  const { host } = context
  /** The index lags, and may go on showing these as parked. */
  const handled = new Set<string>()
  const isUnhandled = ({ id }: Waiting) => !handled.has(id)

  function readRows(ids: string[]): Promise<MessageRow[]> {
    const keys = ids.map((id) => ({ consumer: consumer.name, id }))
    return readManyRows(context, keys)
  }

  return {
    context,
    consumer,
    deadline,

    /** Whether a message may go as a canary, or in a ramp. It never goes before its policy's wait, or a server's, is over. */
    mayGoEarly(entry: Waiting): boolean {
      const { retry } = entry
      const now = host.now()
      return isUnhandled(entry) && retry?.state === 'parked' && retry.incident !== undefined && retry.notBefore <= now
    },

    /** Gives the ids of those that were sent. One whose row has changed since it was indexed is left. */
    async release(entries: Waiting[], kind: Release['kind']): Promise<string[]> {
      const byId = new Map(entries.filter(isUnhandled).map((entry) => [entry.id, entry]))
      for (const id of byId.keys()) handled.add(id)
      async function send(row: MessageRow): Promise<string[]> {
        const wasSent = await release(context, row, { kind }, (current) => isAsIndexed(current, byId.get(row.id)))
        return wasSent ? [row.id] : []
      }
      return (await pMap(await readRows([...byId.keys()]), send, AT_ONCE)).flat()
    },

    /** The rows of released messages, once the consumer has tried them. Nothing, if that is left to a later tick. */
    async awaitOutcomes(ids: string[], releasedAt: number): Promise<MessageRow[] | undefined> {
      const isLate = () => host.now() - releasedAt >= OUTCOME_TIMEOUT_MS
      for (let pauseMs = FIRST_POLL_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_POLL_MS)) {
        if (!isLate()) await host.sleep(pauseMs)
        const rows = await readRows(ids)
        // One that has failed since may be on its way again.
        const tried = rows.filter((row) => !retryOf(row)?.release || (row.cause?.at ?? 0) > releasedAt)
        if (tried.length === rows.length) return tried
        // One message that hangs must not hold up the rest.
        if (isLate()) return tried.length > 0 ? tried : undefined
        if (deadline()) return undefined
      }
    },
  }
}

/**
 * What a released message's try says about the incident. A failure of another kind is `inconclusive`: a message that
 * waits behind a newer version, for one, never reached the handler.
 */
export function resultOf({ verdict, cause }: MessageRow): 'succeeded' | 'failed' | 'inconclusive' {
  if (verdict?.action === 'finish') return 'succeeded'
  return cause && isIncidentClass(cause.class) ? 'failed' : 'inconclusive'
}

function isAsIndexed(row: MessageRow, entry: Waiting | undefined): boolean {
  const isSameTry = row.cause?.at === entry?.failedAt && retryOf(row)?.release?.at === entry?.retry?.releasedAt
  return isSameTry && isIn(row, 'parked', 'released')
}
