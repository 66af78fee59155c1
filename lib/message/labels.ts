import { type Opened, peel } from './envelopes.ts'
import { isHolder, parsed } from './json.ts'
import { type Attributes, type Content, type Message, mapValues } from './message.ts'
import { excerpt, textOfId } from './text.ts'

/** What logs and dead letters may say of a message. */
export interface Labels {
  eventType?: string
  schemaVersion?: string
  correlationId?: string
  traceId?: string
  subject?: string
}

/** The names under which producers commonly send each label, as an attribute or a top-level field. */
const NAMES = {
  eventType: ['eventType', 'event_type', 'EventType', 'detail-type', 'type'],
  schemaVersion: ['schemaVersion', 'schema_version', 'SchemaVersion'],
  correlationId: ['correlationId', 'correlation_id', 'CorrelationId', 'correlationid'],
  traceId: ['traceId', 'trace_id', 'TraceId', 'traceparent'],
}

const XRAY_ROOT = /Root=([\w-]+)/
const TRACEPARENT = /^[\da-f]{2}-([\da-f]{32})-/

export function labelsOf({ attributes, traceHeader = '' }: Message, opened?: Pick<Opened, 'levels'>): Labels {
  const places = placesOf(attributes, opened?.levels ?? [])
  const traceId = find(NAMES.traceId, places)
  return {
    eventType: find(NAMES.eventType, places),
    schemaVersion: find(NAMES.schemaVersion, places),
    correlationId: find(NAMES.correlationId, places),
    traceId: traceId ? (TRACEPARENT.exec(traceId)?.[1] ?? traceId) : XRAY_ROOT.exec(traceHeader)?.[1],
  }
}

/** The W3C trace context that the producer sent, from a message that has not been parsed yet. */
export function traceparentOf({ attributes, body }: Content): string | undefined {
  const outer = body.includes('traceparent') ? parsed(body) : undefined
  return find(['traceparent'], placesOf(attributes, [outer, peel(outer, ['sns']).payload, peel(outer).payload]))
}

type Places = Record<string, unknown>[]

/** The message's attributes, then SNS's, then the top-level fields of each level from the outside in. */
function placesOf(attributes: Attributes, levels: unknown[]): Places {
  const places = levels.filter(isHolder)
  const ofSns = places[0]?.MessageAttributes
  if (isHolder(ofSns)) places.unshift(mapValues(ofSns, (each) => Object(each).Value))
  if (Object.keys(attributes).length > 0) places.unshift(mapValues(attributes, (each) => each.StringValue))
  return places
}

function find(names: string[], places: Places): string | undefined {
  for (const name of names) {
    for (const place of places) {
      const label = place[name] !== undefined && labelOf(place[name])
      if (label) return label
    }
  }
  return undefined
}

export function labelOf(value: unknown): string | undefined {
  const text = textOfId(value)
  return text && excerpt(text, 200)
}
