import { canonicalJson } from './canonical-json.ts'
import { isHolder, parsed, readJson } from './json.ts'
import { type Attributes, attributesFromStored, mapValues } from './message.ts'
import { textOfId } from './text.ts'

export type EnvelopeName = keyof typeof ENVELOPES

/** A function is given the body as parsed JSON, and returns the payload or the JSON text of one. It may be async. */
// biome-ignore lint/suspicious/noExplicitAny: like JSON.parse's result, so that `(body) => body.payload` compiles
type Layer = EnvelopeName | ((body: any) => unknown)

/** What is around the payload. A list names several layers, outermost first. */
export type Envelope = Layer | readonly Layer[]

/** What the innermost SNS, EventBridge or CloudEvents wrapper says of a message. Empty if there is none. */
export interface EnvelopeFields {
  id?: string
  type?: string
  /** Those of an SNS notification, at any depth. With raw delivery there is none, and they are the message's own. */
  attributes?: Attributes
}

export interface Opened {
  /** Each level as parsed JSON, from the whole body to the payload. */
  levels: unknown[]
  payload: unknown
  envelope: EnvelopeFields
  /** The layers that were taken off. One that a body lacks is skipped. */
  layers: Layer[]
  /** The text that `decode` made the payload from. */
  encoded?: string
  /** The integers that are bigints because JavaScript would round them. */
  exact: bigint[]
}

type Body = Record<string, unknown>

/** What a layer holds: a value, or JSON text that is yet to be read. */
type Content = { field?: string; encoded?: string } & ({ value: unknown } | { json: string; what: string })

const ENVELOPES = {
  sns: {
    title: 'an SNS notification',
    fits: (body: Body) => body.Type === 'Notification' && typeof body.Message === 'string',
    fieldsOf: (body: Body) => [body.MessageId],
    contentOf: (body: Body): Content => ({
      field: 'Message',
      json: String(body.Message),
      what: "The SNS notification's Message",
    }),
  },
  eventbridge: {
    title: 'an EventBridge event',
    fits: (body: Body) => 'detail-type' in body && 'detail' in body,
    fieldsOf: (body: Body) => [body.id, body['detail-type']],
    // Scheduler's own events carry their detail as text.
    contentOf: (body: Body) => valueOrText(body.detail, 'detail'),
  },
  cloudevents: {
    title: 'a CloudEvent',
    fits: (body: Body) => 'specversion' in body && 'type' in body,
    fieldsOf: (body: Body) => [body.id, body.type],
    contentOf({ data, data_base64: encoded }: Body): Content {
      if (typeof encoded !== 'string') return valueOrText(data, 'data')
      const json = Buffer.from(encoded, 'base64').toString()
      return { field: 'data_base64', json, what: "The CloudEvent's data_base64", encoded }
    },
  },
}

export const ENVELOPE_NAMES: EnvelopeName[] = ['sns', 'eventbridge', 'cloudevents']

export function layersOf(envelope: Envelope | undefined): Layer[] {
  return [envelope ?? []].flat()
}

/** Takes off each layer, then reads the innermost text: with `decode`, or as JSON. */
export async function openBody(text: string, layers: Layer[], decode?: (text: string) => unknown): Promise<Opened> {
  const opened: Opened = { levels: [], payload: undefined, envelope: {}, layers: [], exact: [] }
  let content: Content = { json: text, what: 'The body' }
  let value: unknown = UNREAD

  for (const layer of layers) {
    // Under SNS's raw delivery, a body that needs `decode` has no envelope and is not JSON.
    if (decode && typeof layer === 'string' && 'json' in content && parsed(content.json) === undefined) break
    if (value === UNREAD) value = noteLevel(opened, readContent(content, opened.exact))
    if (typeof layer === 'function') content = valueOrText(await layer(value))
    else if (isHolder(value) && ENVELOPES[layer].fits(value)) content = ENVELOPES[layer].contentOf(value)
    else continue
    opened.layers.push(layer)
    value = UNREAD
  }
  if (decode) {
    opened.encoded = textOf(content)
    value = noteLevel(opened, await decode(opened.encoded))
  }
  opened.payload = value === UNREAD ? noteLevel(opened, readContent(content, opened.exact)) : value
  return opened
}

const UNREAD = Symbol('unread')

/** A wrapper counts by its shape, even if a function or the schema is what takes it off. */
function noteLevel(opened: Opened, level: unknown): unknown {
  opened.levels.push(level)
  const name = shapeOf(level, ENVELOPE_NAMES)
  if (name) {
    const [id, type] = ENVELOPES[name].fieldsOf(Object(level)).map(textOfId)
    opened.envelope = { ...opened.envelope, id, type }
    if (name === 'sns') opened.envelope.attributes = snsAttributesOf(Object(level))
  }
  return level
}

function snsAttributesOf({ MessageAttributes }: Body): Attributes {
  const stored = mapValues<unknown, Body>(Object(MessageAttributes), Object)
  return attributesFromStored(
    mapValues(stored, ({ Type, Value }) => {
      const value = textOfId(Value)
      return { DataType: textOfId(Type) ?? 'String', StringValue: value, BinaryValue: value }
    }),
  )
}

/** What an SNS, EventBridge or CloudEvents wrapper holds. Nothing, if the value is none of these. */
export function insideEnvelope(value: unknown): Content | undefined {
  const name = shapeOf(value, ENVELOPE_NAMES)
  return name && ENVELOPES[name].contentOf(Object(value))
}

function shapeOf(value: unknown, names: EnvelopeName[]): EnvelopeName | undefined {
  return isHolder(value) ? names.find((name) => ENVELOPES[name].fits(value)) : undefined
}

export function isJsonText(value: unknown): value is string {
  return typeof value === 'string' && /^\s*[[{]/.test(value)
}

function valueOrText(held: unknown, field?: string): Content {
  return isJsonText(held) ? { field, json: held, what: 'The payload in the envelope' } : { field, value: held }
}

function readContent(content: Content, exact?: bigint[]): unknown {
  return 'json' in content ? readJson(content.json, content.what, exact) : content.value
}

function textOf(content: Content): string {
  if ('json' in content) return content.encoded ?? content.json
  return typeof content.value === 'string' ? content.value : canonicalJson(content.value)
}

/** Takes off whichever of these envelopes are there, as far as can be read. `pointer` leads to `payload`. */
export function peel(
  body: unknown,
  names = ENVELOPE_NAMES,
): { found: EnvelopeName[]; pointer: string; payload: unknown } {
  const name = shapeOf(body, names)
  if (!name) return { found: [], pointer: '', payload: body }
  const content = ENVELOPES[name].contentOf(Object(body))
  try {
    const inner = peel(
      readContent(content),
      names.filter((other) => other !== name),
    )
    return { ...inner, found: [name, ...inner.found], pointer: `/${content.field}${inner.pointer}` }
  } catch {
    return { found: [name], pointer: '', payload: body }
  }
}

/** Why what failed may not be the payload at all. */
export function misreadingOf({ payload, layers, encoded }: Opened): { code: string; message: string } | undefined {
  if (encoded !== undefined) return undefined
  if (isJsonText(payload)) {
    const message = 'The body is encoded twice: it is a JSON string that holds JSON. Stringify it only once.'
    return { code: 'ENCODED_TWICE', message }
  }
  const { found } = peel(payload)
  if (found.length === 0) return undefined
  const all = [...layers, ...found]
  const titles = all.map((layer) => (typeof layer === 'string' ? ENVELOPES[layer].title : 'your own envelope'))
  const list = all.map((layer) => (typeof layer === 'string' ? `'${layer}'` : 'yourFunction')).join(', ')
  const setting = all.length > 1 ? `[${list}]` : list
  return { code: 'ENVELOPE', message: `The body is ${titles.reverse().join(' inside ')}. Set envelope: ${setting}.` }
}

/** S3 sends this once, when a notification is set up: to the queue, or to a topic that the queue subscribes to. */
export function isS3TestEvent(text: string, payload: unknown): boolean {
  // An envelope function that expects S3's records throws on it, and so gives no payload.
  const unwrapped = text.includes('s3:TestEvent') && peel(parsed(text)).payload
  return [payload, unwrapped].some(
    (each) => isHolder(each) && each.Service === 'Amazon S3' && each.Event === 's3:TestEvent',
  )
}
