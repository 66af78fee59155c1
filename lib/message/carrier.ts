import { fromStored, type Message, toStored } from './message.ts'

/**
 * What Reprieve puts on a work queue in place of a message. Anyone who may send to the queue can write one, so it is
 * believed only if it matches the message's row.
 */
export type Carrier =
  | { kind: 'retry'; id: string; generation: 0; message: Message }
  /** Points at a message in the archive: a letter or, at generation 0, one that was parked there. */
  | { kind: 'replay'; id: string; generation: number }

const FORMAT = 1
const MARK = 'reprieve.carrier'
const OPENING = `{"${MARK}":`
const ID = /^[\x21-\x7e]{1,128}$/

/** Scheduler rewrites `<aws.scheduler.…>` anywhere in its input, and SQS refuses the two noncharacters. */
const NEEDS_ESCAPE = /[<\ufffe\uffff]/g

/** `generation` is 0 until the message has been replayed. After that it is in the archive, and a pointer will do. */
export function carrierFor(message: Message, generation: number): string {
  return generation > 0 ? replayCarrier(message.id, generation) : write({ message: toStored(message) })
}

export function replayCarrier(id: string, generation: number): string {
  return write({ id, generation })
}

function write(fields: object): string {
  const json = JSON.stringify({ [MARK]: FORMAT, ...fields })
  return json.replace(NEEDS_ESCAPE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** Carries no message. It asks the consumer to run its FIFO group's blocked messages, if their letter is settled. */
export const DRAIN_REQUEST = `${OPENING}${FORMAT},"drain":true}`

/** What the consumer logs if it leaves some of them to the next request. The test kit watches for it. */
export const DRAIN_UNFINISHED = 'Blocked messages of its group are left to run, and will go on within a minute'

export function isDrainRequest(body: string): boolean {
  return body === DRAIN_REQUEST
}

export function looksLikeCarrier(body: string): boolean {
  return body.startsWith(OPENING)
}

/** Nothing, if the body is not a well-formed carrier of a known format. */
export function readCarrier(body: string): Carrier | undefined {
  if (!looksLikeCarrier(body)) return undefined
  try {
    const { [MARK]: format, id, generation, message: stored } = JSON.parse(body)
    if (format !== FORMAT) return undefined
    if (stored === undefined) {
      return isId(id) && Number.isSafeInteger(generation) && generation >= 0
        ? { kind: 'replay', id, generation }
        : undefined
    }
    const message = fromStored(stored)
    return isWellFormed(message) ? { kind: 'retry', id: message.id, generation: 0, message } : undefined
  } catch {
    return undefined
  }
}

function isId(id: unknown): id is string {
  return typeof id === 'string' && ID.test(id)
}

function isWellFormed({ id, body, sentAt, attributes, groupId, sequence, traceHeader }: Message): boolean {
  const optionalText = [groupId, sequence, traceHeader, ...Object.values(attributes).map((each) => each.StringValue)]
  return (
    isId(id) &&
    typeof body === 'string' &&
    Number.isSafeInteger(sentAt) &&
    optionalText.every((text) => text === undefined || typeof text === 'string')
  )
}
