import { eventHashOf } from './canonical-json.ts'
import type { Cause } from './cause.ts'
import { isJsonText, type Opened, peel } from './envelopes.ts'
import { isHolder, parsed } from './json.ts'

/**
 * Only the consumer can tell where its envelope function or `decode` found the payload, so it looks for the payload in
 * the body. Nothing, if no such function ran or the payload is not a part of the body.
 */
export function findPayload(body: string, { levels, payload, layers, encoded }: Opened): string | undefined {
  if (encoded === undefined && layers.every((layer) => typeof layer === 'string')) return undefined
  const parts = partsOf(layers.length > 0 ? levels[0] : parsed(body))
  const same = parts.find(({ part }) => part === payload)
  if (same) return same.pointer
  // The function has parsed a string of its own accord, or copied what it found.
  const [size, hash] = [sizeOf(payload), eventHashOf(payload)]
  return hash && parts.find(({ part }) => sizeOf(part) === size && eventHashOf(part) === hash)?.pointer
}

/** Every object and array, shallowest first. */
function partsOf(body: unknown): { pointer: string; part: unknown }[] {
  const parts = [{ pointer: '', part: body }]
  // An array's iterator also visits what is added on the way.
  for (const { pointer, part } of parts) {
    for (const [key, member] of isHolder(part) ? Object.entries(part) : []) {
      const inner = isJsonText(member) ? parsed(member) : member
      const step = key.replaceAll('~', '~0').replaceAll('/', '~1')
      if (isHolder(inner)) parts.push({ pointer: `${pointer}/${step}`, part: inner })
    }
  }
  return parts
}

function sizeOf(value: unknown): number {
  return isHolder(value) ? Object.keys(value).length : 0
}

export const BASE64_PAYLOAD = '/data_base64'

/** A JSON Pointer to the part of a letter's body that the schema sees. It may lead through strings that hold JSON. */
export function payloadPointerOf(body: string, { payloadAt, envelope, consumerVersion }: Cause): string {
  if (payloadAt !== undefined) return payloadAt
  // A cause with no version was not written by the consumer, so only the body's shape can tell.
  const names = envelope || consumerVersion ? [envelope ?? []].flat() : undefined
  return peel(parsed(body.replace(/^\ufeff/, '')), names).pointer
}
