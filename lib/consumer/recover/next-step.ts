import type { Delivery } from '../../message/delivery.ts'
import type { Mark } from '../../store/message-row.ts'
import { isClosed } from '../../store/where.ts'
import type { Arrival } from '../arrival.ts'

export interface Step {
  /**
   * - `act`: a verdict is on record, and only its action is left to repeat.
   * - `wait`: another delivery may be running the message now.
   * - `crashed`: the process died while this message ran alone.
   * - `outage`: its row could not be read.
   */
  step: 'run' | 'act' | 'wait' | 'crashed' | 'outage'
  /** It may be what killed the process, so nothing else may run beside it. */
  alone?: boolean
}

/**
 * What to do with a delivery, given its row. If a message comes back with no recorded failure, the process may have
 * crashed. It then runs by itself, and only a crash during that solo run counts against it.
 */
export function nextStep({ row, delivery, generation, redelivered, outage }: Arrival, now: number): Step {
  if (outage) return { step: 'outage' }
  if (!row?.revision) return { step: 'run', alone: redelivered }
  const { verdict, mark } = row
  if (isClosed(row, generation) || (verdict?.action === 'retry' && verdict.dueAt > now)) return { step: 'act' }
  // A first delivery writes its row before its first step, and may have crashed after that.
  if (!mark) return { step: 'run', alone: row.cause ? row.cause.class === 'crashed' : row.steps !== undefined }
  if (mark.until > now) return { step: 'wait' }
  return showsCrash(mark, delivery) ? { step: 'crashed' } : { step: 'run', alone: true }
}

/**
 * An outage of the table can leave a start mark behind too. But then the consumer is alive, and has the message come
 * back a second later, which takes a receive. So an expired mark shows a crash only on the very next receive.
 */
function showsCrash(mark: Mark, delivery: Delivery): boolean {
  return mark.alone && (mark.deliveryId !== delivery.id || delivery.receiveCount <= mark.receiveCount + 1)
}
