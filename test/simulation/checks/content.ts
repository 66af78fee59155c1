import { isDeepStrictEqual } from 'node:util'
import type { Content } from '../../../lib/message/message.ts'
import { nameOf, type OperatorCall, type SentMessage } from '../journal.ts'
import type { Simulation } from '../world/simulation.ts'

/** Promise 6. Only a message that was replayed, or fixed while it was blocked, may have the body that an operator gave it. */
export function checkContent({ journal }: Simulation, message: SentMessage, found: Content, where: string): void {
  const { body, fixedBody, event } = message
  const fixesIt = ({ request: { body, patch, ids, where } }: OperatorCall) =>
    (body && ids.includes(message.id)) || (patch && where?.status === 'blocked')
  const mayBeFixed = (message.replays.length > 0 || journal.operatorCalls.some(fixesIt)) && where !== 'in the archive'
  const bodyFits = found.body === body || (mayBeFixed && found.body === fixedBody)
  if (!bodyFits) journal.find('altered', `The body of ${nameOf(message)} differs ${where}.`)
  if (!isDeepStrictEqual(plain(found.attributes), plain(event.attributes))) {
    journal.find('altered', `The attributes of ${nameOf(message)} differ ${where}.`)
  }
}

/** The producer's attributes, with a binary value as base64. */
function plain(attributes: Content['attributes']) {
  const own = Object.entries(attributes).filter(([name]) => !name.startsWith('reprieve.'))
  const base64 = (value) => (typeof value === 'string' ? value : Buffer.from(value).toString('base64'))
  return Object.fromEntries(
    own.map(([name, each]) => [name, [each.DataType, each.StringValue ?? base64(each.BinaryValue)]]),
  )
}
