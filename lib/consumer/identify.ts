import { createHash } from 'node:crypto'
import type { ClaimRequest, ContentHashes } from '../ledger/ledger.ts'
import type { Opened } from '../message/envelopes.ts'
import { plainTextOf } from '../message/fingerprint.ts'
import { InvalidMessageError } from '../message/invalid.ts'
import { canonicalJson, isHolder } from '../message/json.ts'
import { textOfId } from '../message/labels.ts'
import type { Message } from '../message/message.ts'
import type { ConsumerOptions } from './options.ts'

export type Identity = Pick<ClaimRequest, 'key' | 'guard'> & ContentHashes

type Selectors = Pick<ConsumerOptions<unknown>, 'key' | 'fingerprint' | 'subject' | 'version'>

const PLAIN = /^(?!sha256:)[\x20-\x7e]{1,200}$/

// The range of DynamoDB's numbers.
const MAX_VERSION = 1e38
const MIN_VERSION = 1e-38

/** What the ledger knows a message by. */
export async function identify(
  selectors: Selectors,
  message: Message,
  event: unknown,
  opened?: Opened,
): Promise<Identity> {
  const { key, fingerprint, subject, version } = selectors
  const guard = version &&
    subject && {
      subject: storable(idFrom('subject', await select('subject', subject, event))),
      version: versionFrom(await select('version', version, event)),
      messageId: message.id,
      sentAt: message.sentAt,
    }
  if (!key) return { key: storable(message.id), guard }
  // Where the schema's output cannot be compared, its input can, whichever way its numbers were written.
  const content = fingerprint
    ? fingerprintFrom(await select('fingerprint', fingerprint, event))
    : (plainTextOf(event) ?? plainTextOf(opened?.payload))
  const eventType = envelopeTypeOf(opened?.payload) ?? envelopeTypeOf(opened?.body)
  return {
    key: storable(idFrom('key', await select('key', key, event))),
    hash: sha256(canonicalJson(opened?.payload)),
    eventHash: content && sha256(content),
    eventType: eventType && storable(eventType),
    guard,
  }
}

function fingerprintFrom(selected: unknown): string {
  const text = selected === undefined ? undefined : plainTextOf(selected)
  if (text === undefined) throw unusable('fingerprint', 'must return plain data, which may hold Dates and bigints')
  return text
}

/** By its shape, so that it counts even if a function or the schema is what takes the envelope off. */
function envelopeTypeOf(body: unknown): string | undefined {
  if (!isHolder(body)) return undefined
  return textOfId('specversion' in body ? body.type : body['detail-type'])
}

function idFrom(name: string, selected: unknown): string {
  const id = textOfId(selected)
  if (id === undefined) throw unusable(name, 'must return a number, or a string that is not empty')
  return id
}

function versionFrom(selected: unknown): number | bigint {
  const version = selected instanceof Date ? selected.getTime() : selected
  if (typeof version === 'number' || typeof version === 'bigint') {
    const size = Math.abs(Number(version))
    if (size === 0 || (size > MIN_VERSION && size < MAX_VERSION)) return version
  }
  throw unusable('version', 'must return a number, a bigint or a Date, of at most 38 digits')
}

/** A selector that throws has met a payload that it cannot read. One that rejects has failed like a handler. */
function select(name: string, selector: (event: unknown) => unknown, event: unknown): unknown {
  try {
    return selector(event)
  } catch (cause) {
    throw unusable(name, 'threw', { cause })
  }
}

function unusable(name: string, problem: string, options?: ErrorOptions): InvalidMessageError {
  const message = `The message has no usable ${name}: the ${name} function ${problem}.`
  return new InvalidMessageError(`NO_${name.toUpperCase()}`, message, options)
}

/** DynamoDB limits a key's length, and PostgreSQL its characters. */
function storable(text: string): string {
  return PLAIN.test(text) ? text : `sha256:${sha256(JSON.stringify(text))}`
}

function sha256(text: string): string {
  return createHash('sha256').update(text).digest('base64url')
}
