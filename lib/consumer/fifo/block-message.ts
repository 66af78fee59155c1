import { type Labels, labelsOf } from '../../message/labels.ts'
import type { Message } from '../../message/message.ts'
import { archiveMessage } from '../../store/archive.ts'
import { isIn } from '../../store/where.ts'
import type { Arrival } from '../arrival.ts'
import type { Invocation } from '../invocation.ts'
import { HUNG } from '../lambda/deadline.ts'
import type { Outcome } from '../outcome.ts'
import { recorderOf } from '../recover/record.ts'

interface Inspected {
  labels?: Labels
  /** Absent if the ledger was not asked. */
  isDuplicate?: boolean
  payloadAt?: string
}

/** Archives a message of a blocked FIFO group, and records it as blocked. It throws if a store is out of reach. */
export async function blockMessage(invocation: Invocation, arrival: Arrival, message: Message): Promise<Outcome> {
  const { aws, settings } = invocation
  if (isIn(arrival.row, 'blocked')) return { status: 'blocked', row: arrival.row }
  const recorder = recorderOf(invocation, arrival)
  try {
    // A start mark that is still there means that parsing it killed the process. That is dealt with in its turn.
    const isSafeToParse = !arrival.row?.mark
    if (isSafeToParse && arrival.redelivered) await recorder.start(false)
    const {
      labels = labelsOf(message),
      isDuplicate,
      payloadAt,
    } = isSafeToParse ? await inspect(invocation, message) : {}
    if (isDuplicate) {
      await recorder.finish('duplicate')
      return { status: 'duplicate', labels }
    }
    await archiveMessage(aws, settings.consumer, message)
    await recorder.block(labels, { payloadAt, unchecked: isDuplicate === undefined || undefined })
    return { status: 'blocked', labels, row: recorder.row() }
  } catch (outage) {
    if (recorder.isMarked()) await recorder.postpone().catch(() => {})
    throw outage
  }
}

/** Its labels let it be found and erased. A duplicate must be known now: its key may be forgotten before its turn. */
async function inspect({ config, settings, deadline, claimContext }: Invocation, message: Message): Promise<Inspected> {
  const parsed = await deadline.watch(() => config.parse(message, deadline.signal))
  if (parsed === HUNG) return {}
  const found = { labels: parsed.labels, payloadAt: parsed.payloadAt?.() }
  if (parsed.status !== 'parsed') return found
  const request = { ...parsed.identity, guard: undefined, consumer: settings.consumer, replayed: false, force: false }
  const refusal = await config.ledger.peek(request, claimContext)
  return { ...found, isDuplicate: refusal?.refused === 'duplicate' }
}
