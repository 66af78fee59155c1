import type { Cause } from '../../message/cause.ts'
import { peel } from '../../message/envelopes.ts'
import { parsed } from '../../message/json.ts'

export const BASE64_PAYLOAD = '/data_base64'

/** A JSON Pointer to the part of a letter's body that the schema sees. It may lead through strings that hold JSON. */
export function payloadPointerOf(body: string, { payloadAt, envelope, consumerVersion }: Cause): string {
  if (payloadAt !== undefined) return payloadAt
  // A cause with no version was not written by the consumer, so only the body's shape can tell.
  const names = envelope || consumerVersion ? [envelope ?? []].flat() : undefined
  return peel(parsed(body.replace(/^\ufeff/, '')), names).pointer
}
