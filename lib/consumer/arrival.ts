import { type Carrier, looksLikeCarrier, readCarrier } from '../message/carrier.ts'
import { reservedAttributeOf } from '../message/cause.ts'
import { type Delivery, messageOf } from '../message/delivery.ts'
import { InvalidMessageError } from '../message/invalid.ts'
import type { Labels } from '../message/labels.ts'
import { digestOf, type Message } from '../message/message.ts'
import type { MessageRow } from '../store/message-row.ts'
import { readRows } from '../store/message-rows.ts'
import type { Invocation } from './invocation.ts'

/** A delivery, and what is learnt about it on its way through the consumer. */
export interface Arrival {
  readonly delivery: Delivery
  /** The message's first SQS id. */
  readonly id: string
  readonly generation: number
  /** It has been here before, as itself or in a carrier. */
  readonly redelivered: boolean
  /** It is invalid whatever its payload. */
  readonly defect?: InvalidMessageError
  /** Its row could not be read. */
  readonly outage?: unknown
  /** A replay's is fetched from the archive when its turn comes. */
  message?: Message
  /** As last seen. A first delivery's is not looked for. */
  row?: MessageRow
  /** The token of the start mark that this delivery has set, or tried to, and not yet cleared. */
  mark?: string
  labels?: Labels
}

/** Opens the carriers of a batch, and reads the rows of what has been here before. */
export async function open({ aws, settings }: Invocation, deliveries: Delivery[]): Promise<Arrival[]> {
  const parcels = deliveries.map((delivery) => ({ delivery, carrier: readCarrier(delivery.body) }))
  const idsOf = ({ delivery, carrier }: (typeof parcels)[number]) => [
    ...(carrier ? [carrier.id] : []),
    ...(delivery.receiveCount > 1 ? [delivery.id] : []),
  ]
  try {
    const keys = parcels.flatMap(idsOf).map((id) => ({ consumer: settings.consumer, id }))
    const rows = new Map((await readRows(aws, keys)).map((row) => [row.id, row]))
    return parcels.map(({ delivery, carrier }) => {
      const row = carrier && rows.get(carrier.id)
      return row && bearsOut(row, carrier) ? carried(delivery, carrier, row) : plain(delivery, rows.get(delivery.id))
    })
  } catch (outage) {
    return parcels.map((parcel) => {
      const arrival = parcel.carrier ? carried(parcel.delivery, parcel.carrier) : plain(parcel.delivery)
      return idsOf(parcel).length > 0 ? { ...arrival, outage } : arrival
    })
  }
}

function bearsOut(row: MessageRow, carrier: Carrier): boolean {
  return carrier.kind === 'retry' ? row.digest === digestOf(carrier.message) : carrier.generation <= row.generation
}

function carried(delivery: Delivery, carrier: Carrier, row?: MessageRow): Arrival {
  const message = carrier.kind === 'retry' ? carrier.message : undefined
  return { delivery, id: carrier.id, generation: carrier.generation, redelivered: true, message, row }
}

function plain(delivery: Delivery, row?: MessageRow): Arrival {
  const redelivered = delivery.receiveCount > 1
  return {
    delivery,
    id: delivery.id,
    generation: 0,
    redelivered,
    message: messageOf(delivery),
    row,
    defect: defectOf(delivery),
  }
}

function defectOf({ body, attributes }: Delivery): InvalidMessageError | undefined {
  if (looksLikeCarrier(body)) {
    return new InvalidMessageError(
      'CARRIER',
      'The body claims to be a carrier, but is not one that this consumer made.',
    )
  }
  const reserved = reservedAttributeOf(attributes)
  if (reserved === undefined) return undefined
  const message = `The attribute ${reserved} is reserved for dead letters. To send one back, use "reprieve replay".`
  return new InvalidMessageError('RESERVED_ATTRIBUTE', message)
}
