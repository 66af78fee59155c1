import { parsed } from './is-json.ts'
import { isHolder, readJson } from './json.ts'

/** A function is given the body as parsed JSON, and returns the payload or the JSON text of one. It may be async. */
// biome-ignore lint/suspicious/noExplicitAny: like JSON.parse's result, so that `(body) => body.payload` compiles
export type Envelope = keyof typeof ENVELOPES | ((body: any) => unknown)

type Body = Record<string, unknown>
type Read = (text: string, what: string) => unknown

const ENVELOPES = {
  sns: {
    title: 'an SNS notification',
    fits: (body: Body) => body.Type === 'Notification' && typeof body.Message === 'string',
    payloadOf: (body: Body, read: Read) => read(String(body.Message), "The SNS notification's Message"),
  },
  eventbridge: {
    title: 'an EventBridge event',
    fits: (body: Body) => 'detail-type' in body && 'detail' in body,
    // Scheduler's own events carry their detail as text.
    payloadOf: (body: Body, read: Read) => decoded(body.detail, read),
  },
  cloudevents: {
    title: 'a CloudEvent',
    fits: (body: Body) => 'specversion' in body && 'type' in body,
    payloadOf: (body: Body, read: Read) =>
      typeof body.data_base64 === 'string'
        ? read(Buffer.from(body.data_base64, 'base64').toString(), "The CloudEvent's data_base64")
        : decoded(body.data, read),
  },
}

export const ENVELOPE_NAMES = Object.keys(ENVELOPES)

export interface Opened {
  /** The whole body, as parsed JSON. */
  body: unknown
  payload: unknown
  /** The integers that are bigints because JavaScript would round them. */
  exact: bigint[]
}

export async function openEnvelope(text: string, envelope?: Envelope): Promise<Opened> {
  const exact: bigint[] = []
  const read: Read = (json, what) => readJson(json, what, exact)
  const body = read(text, 'The body')
  const payload = typeof envelope === 'function' ? decoded(await envelope(body), read) : payloadIn(body, envelope, read)
  return { body, exact, payload }
}

/** Without that envelope, as under SNS's raw delivery, the body is the payload. */
export function payloadIn(body: unknown, name: keyof typeof ENVELOPES | undefined, read: Read = readJson): unknown {
  return name && isHolder(body) && ENVELOPES[name].fits(body) ? ENVELOPES[name].payloadOf(body, read) : body
}

function isJsonText(value: unknown): value is string {
  return typeof value === 'string' && /^\s*[[{]/.test(value)
}

function decoded(payload: unknown, read: Read): unknown {
  return isJsonText(payload) ? read(payload, 'The payload in the envelope') : payload
}

/** Why a payload that failed its schema may not be the payload at all. */
export function misreadingOf(payload: unknown): { code: string; message: string } | undefined {
  if (isJsonText(payload)) {
    const message = 'The body is encoded twice: it is a JSON string that holds JSON. Stringify it only once.'
    return { code: 'ENCODED_TWICE', message }
  }
  const found = Object.entries(ENVELOPES).find(([, { fits }]) => isHolder(payload) && fits(payload))
  return found && { code: 'ENVELOPE', message: `The body is ${found[1].title}. Set envelope: '${found[0]}'.` }
}

/** S3 sends this once, when a notification is set up: to the queue, or to a topic that the queue subscribes to. */
export function isS3TestEvent(text: string, payload: unknown): boolean {
  // An envelope function that expects S3's records throws on it, and so gives no payload.
  const unwrapped = text.includes('s3:TestEvent') && payloadIn(parsed(text), 'sns', parsed)
  return [payload, unwrapped].some(
    (each) => isHolder(each) && each.Service === 'Amazon S3' && each.Event === 's3:TestEvent',
  )
}
