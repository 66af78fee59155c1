import type { ClaimRequest, ContentHashes } from '../../ledger/ledger.ts'
import { eventHashOf, hashesAlike, payloadHashOf } from '../../message/canonical-json.ts'
import type { Opened } from '../../message/envelopes.ts'
import { createHash } from '../../message/hash.ts'
import { InvalidMessageError } from '../../message/invalid.ts'
import type { Message, SentMessage } from '../../message/message.ts'
import { textOfId } from '../../message/text.ts'
import type { RouteOptions, Selector, SelectorContext } from '../options.ts'

export type Identity = Pick<ClaimRequest, 'key' | 'guard'> & ContentHashes

type Selectors = Pick<RouteOptions<unknown>, 'key' | 'fingerprint' | 'subject' | 'version'> & { keyScope?: string }

interface Source {
  message: Message
  /** The copy for the team's code. */
  sent: SentMessage
  opened: Opened
  /** The route's. */
  type?: string
}

const PLAIN = /^(?!sha256:)[\x20-\x7e]{1,200}$/

// The range of DynamoDB's numbers.
const MAX_VERSION = 1e38
const MIN_VERSION = 1e-38

/** What the ledger knows a message by. */
export async function identify(
  selectors: Selectors,
  event: unknown,
  { message, sent, opened, type }: Source,
): Promise<Identity> {
  const { key, keyScope, fingerprint, subject, version } = selectors
  const context = { message: sent, envelope: opened.envelope }
  const guard = version &&
    subject && {
      subject: storable(idFrom('subject', await select('subject', subject, event, context))),
      version: versionFrom(await select('version', version, event, context)),
      messageId: message.id,
      sentAt: message.sentAt,
    }
  if (!key) return { key: storable(message.id), guard }
  const id = idFrom('key', await select('key', key, event, context))
  // What `decode` returns need not be JSON, so its input stands for it.
  const hash = opened.encoded === undefined ? payloadHashOf(opened.payload) : sha256(opened.encoded)
  const eventHash = fingerprint
    ? fingerprintFrom(await select('fingerprint', fingerprint, event, context))
    : defaultEventHash(event, opened, hash)
  const eventType = type ?? opened.envelope.type
  return {
    key: storable(keyScope === undefined ? id : JSON.stringify([keyScope, id])),
    hash,
    eventHash,
    eventType: eventType && storable(eventType),
    guard,
  }
}

function defaultEventHash(event: unknown, { payload, encoded }: Opened, payloadHash?: string): string | undefined {
  if (encoded === undefined && hashesAlike(event, payload)) return payloadHash
  // Where the schema's output cannot be compared, its input can, whichever way its numbers were written.
  return eventHashOf(event) ?? eventHashOf(payload)
}

function fingerprintFrom(selected: unknown): string {
  const hash = selected === undefined ? undefined : eventHashOf(selected)
  if (hash === undefined) throw unusable('fingerprint', 'must return plain data, which may hold Dates and bigints')
  return hash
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
export function select(
  name: string,
  selector: Selector<unknown, unknown>,
  event: unknown,
  context: SelectorContext,
): unknown {
  try {
    return selector(event, context)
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
