import type { Received } from '../../aws/sqs.ts'
import { readCarrier } from '../../message/carrier.ts'
import { type Cause, withoutCause } from '../../message/cause.ts'
import { messageOf } from '../../message/delivery.ts'
import type { Message } from '../../message/message.ts'
import { excerpt } from '../../message/text.ts'

/** Which message something in the DLQ says it is. Anyone who may send there can say so: see `matchesRow`. */
export interface Claim {
  id: string
  generation: number
  /** Absent if it only points into the archive. */
  message?: Message
}

export function claimOf(received: Received): Claim | undefined {
  return withoutCause(messageOf(received)) ?? readCarrier(schedulerInputOf(received) ?? received.body)
}

function isFromScheduler({ attributes, movedFrom }: Received): boolean {
  return !movedFrom && 'SCHEDULE_ARN' in attributes
}

/** Scheduler dead-letters the SendMessage request that it could not make. */
function schedulerInputOf(received: Received): string | undefined {
  if (!isFromScheduler(received)) return undefined
  try {
    const { MessageBody } = JSON.parse(received.body)
    return typeof MessageBody === 'string' ? MessageBody : undefined
  } catch {
    return undefined
  }
}

/** What can be said of an arrival that the consumer never sentenced. */
export function circumstancesOf(received: Received): Pick<Cause, 'why' | 'error'> {
  if (received.movedFrom) {
    const message = 'SQS moved it after too many receives. The function may have been throttled, or unable to start.'
    return { why: 'moved-by-sqs', error: { name: 'MovedBySqs', message } }
  }
  if (isFromScheduler(received)) {
    const { ERROR_CODE, ERROR_MESSAGE } = received.attributes
    const code = ERROR_CODE?.StringValue && excerpt(ERROR_CODE.StringValue, 80)
    const message = excerpt(`Scheduler could not deliver its retry. ${ERROR_MESSAGE?.StringValue ?? ''}`.trim(), 1000)
    return { why: 'moved-by-scheduler', error: { name: 'MovedByScheduler', code, message } }
  }
  return { error: { name: 'NoCause', message: 'Something other than the consumer sent it to the DLQ.' } }
}
