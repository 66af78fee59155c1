import type { LocalConsumer, LocalEvent } from '../../local/index.ts'
import { readCarrier } from '../../message/carrier.ts'
import { readLog } from './log.ts'

export const FULL_SECONDS = 30
export const SHORT_SECONDS = 2

/**
 * A timeout passes in real time, so twenty attempts at a message that hangs would take ten minutes. After its first
 * hang, a message gets a short timeout instead. `onHang` is called once for each such message.
 */
export function shortenHangs(consumer: LocalConsumer, onHang: (id: string) => void) {
  const hung = new Set<string>()
  const idOf = ({ body, messageId }: { body: string; messageId: string }) => readCarrier(body)?.id ?? messageId

  function markHung(id: string): void {
    if (!hung.has(id)) onHang(id)
    hung.add(id)
  }

  return (event: LocalEvent): void => {
    const { outcome } = readLog(event)
    if (outcome?.error?.startsWith('DeadlineError')) markHung(outcome.messageId)
    if (event.type === 'returned' && Object(event.error).name === 'Sandbox.Timedout') {
      const [only, ...others] = event.records
      if (only && others.length === 0) markHung(idOf(only))
    }
    if (event.type === 'delivered') {
      consumer.setTimeout(event.records.every((record) => hung.has(idOf(record))) ? SHORT_SECONDS : FULL_SECONDS)
    }
  }
}
