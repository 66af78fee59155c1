import pMap from 'p-map'
import type { Aws } from '../aws/connect.ts'
import { looksLikeCarrier, readCarrier } from '../message/carrier.ts'
import { reservedAttributeOf, withoutCause } from '../message/cause.ts'
import { type Delivery, messageOf } from '../message/delivery.ts'
import { InvalidMessageError } from '../message/invalid.ts'
import type { Labels } from '../message/labels.ts'
import type { Message } from '../message/message.ts'
import { matchesRow } from '../store/filing.ts'
import type { MessageRow } from '../store/message-row.ts'
import { readRows } from '../store/message-rows.ts'
import type { Invocation } from './invocation.ts'
import { recordRedrive } from './redrive.ts'

/** A delivery, and what is learnt about it on its way through the consumer. */
export interface Arrival {
  readonly delivery: Delivery
  /** The message's first SQS id. */
  readonly id: string
  readonly generation: number
  /** It has been here before, as itself or in a carrier. */
  readonly redelivered: boolean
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

/** Which message a delivery says it stands for. It is believed only if it matches that message's row. */
interface Reference {
  kind: 'retry' | 'replay' | 'redrive'
  id: string
  generation: number
  message?: Message
}

/** Opens the carriers of a batch, and reads the rows of what has been here before. */
export async function open({ aws, settings }: Invocation, deliveries: Delivery[]): Promise<Arrival[]> {
  const parcels = deliveries.map((delivery) => ({ delivery, reference: referenceIn(delivery) }))
  const idsOf = ({ delivery, reference }: (typeof parcels)[number]) => [
    ...(reference ? [reference.id] : []),
    ...(delivery.receiveCount > 1 ? [delivery.id] : []),
  ]
  const unread = (parcel: (typeof parcels)[number], outage: unknown): Arrival => {
    const arrival = parcel.reference ? carried(parcel.delivery, parcel.reference) : plain(parcel.delivery)
    return idsOf(parcel).length > 0 ? { ...arrival, outage } : arrival
  }
  try {
    const keys = parcels.flatMap(idsOf).map((id) => ({ consumer: settings.consumer, id }))
    const rows = new Map((await readRows(aws, keys)).map((row) => [row.id, row]))
    const arrivalOf = ({ delivery, reference }: (typeof parcels)[number]) => {
      const row = reference && rows.get(reference.id)
      if (!row || !matchesRow(reference, row)) return plain(delivery, rows.get(delivery.id))
      if (reference.kind !== 'redrive') return carried(delivery, reference, row)
      return redriven(aws, delivery, reference, row).catch((outage) => unread({ delivery, reference }, outage))
    }
    return await pMap(parcels, arrivalOf, { concurrency: 10 })
  } catch (outage) {
    return parcels.map((parcel) => unread(parcel, outage))
  }
}

function referenceIn(delivery: Delivery): Reference | undefined {
  const dead = withoutCause(messageOf(delivery))
  return dead ? { kind: 'redrive', ...dead } : readCarrier(delivery.body)
}

function carried(delivery: Delivery, { id, generation, message }: Reference, row?: MessageRow): Arrival {
  return { delivery, id, generation, redelivered: true, message, row }
}

async function redriven(aws: Aws, delivery: Delivery, reference: Reference, seen: MessageRow): Promise<Arrival> {
  const row = reference.message ? await recordRedrive(aws, seen, reference.message, reference.generation) : seen
  return carried(delivery, { ...reference, generation: Math.min(reference.generation + 1, row.generation) }, row)
}

function plain(delivery: Delivery, row?: MessageRow): Arrival {
  const redelivered = delivery.receiveCount > 1
  return { delivery, id: delivery.id, generation: 0, redelivered, message: messageOf(delivery), row }
}

/** Why a message is invalid whatever its payload. An operator's replay overrules this. */
export function defectOf({ body, attributes }: Message): InvalidMessageError | undefined {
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
