import type { Cause } from '../../message/cause.ts'
import { payloadIn } from '../../message/envelopes.ts'
import { readJson } from '../../message/json.ts'

type EnvelopeName = NonNullable<Cause['envelope']>

export const BASE64_PAYLOAD = '/data_base64'

const POINTERS: [EnvelopeName, string][] = [
  ['sns', '/Message'],
  ['eventbridge', '/detail'],
  ['cloudevents', '/data'],
]

/** A JSON Pointer to the part of the body that the consumer's schema sees. */
export function payloadPointerOf(body: string, { envelope, consumerVersion }: Cause): string {
  // A cause with no version was not written by the consumer, so only the body's shape can tell.
  const possible = POINTERS.filter(([name]) => name === envelope || (!envelope && !consumerVersion))
  for (const [name, pointer] of possible) {
    const wrapper = wrapperOf(body, name)
    if (wrapper) return name === 'cloudevents' && typeof wrapper.data_base64 === 'string' ? BASE64_PAYLOAD : pointer
  }
  return ''
}

/** Nothing, if the body is not such an envelope around a payload that can be read. */
function wrapperOf(text: string, envelope: EnvelopeName): Record<string, unknown> | undefined {
  try {
    const body = readJson(text, 'The body')
    return payloadIn(body, envelope) === body ? undefined : Object(body)
  } catch {
    return undefined
  }
}
