import type { Delivery } from '../message/delivery.ts'
import type { Mark, MessageRow } from '../store/message-row.ts'

export interface Step {
  /**
   * - `act`: something has been decided, and only the action is left to repeat.
   * - `wait`: another delivery may be running the message now.
   * - `convict`: the process died while it ran alone.
   */
  step: 'run' | 'act' | 'wait' | 'convict'
  /** It may be what killed the process, so nothing else may run beside it. */
  alone?: boolean
}

interface Situation {
  row?: MessageRow
  delivery: Delivery
  generation: number
  redelivered: boolean
}

/** What to do with a delivery, given all that its row says. */
export function nextStep({ row, delivery, generation, redelivered }: Situation, now: number): Step {
  if (!row?.revision) return { step: 'run', alone: redelivered }
  const { verdict, mark } = row
  if (isClosed(row, generation) || (verdict?.action === 'retry' && verdict.dueAt > now)) return { step: 'act' }
  if (!mark) return { step: 'run', alone: row.cause?.class === 'crashed' }
  if (mark.until > now) return { step: 'wait' }
  return convicts(mark, delivery) ? { step: 'convict' } : { step: 'run', alone: true }
}

/** Nothing more is to be tried at this generation. */
export function isClosed(row: MessageRow, generation: number): boolean {
  return isWithdrawn(row, generation) || (row.verdict !== undefined && row.verdict.action !== 'retry')
}

/** An operator has since replayed the letter anew, or discarded it. */
export function isWithdrawn(row: MessageRow, generation: number): boolean {
  return row.generation > generation || row.letter?.status === 'discarded'
}

/**
 * An outage can leave a mark behind too. But then the consumer lives, and has the message come back while the mark
 * is still fresh, which takes a receive. So a mark convicts only on the very next receive.
 */
function convicts(mark: Mark, delivery: Delivery): boolean {
  return mark.alone && (mark.deliveryId !== delivery.id || delivery.receiveCount <= mark.receiveCount + 1)
}
