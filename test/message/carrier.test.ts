import fc from 'fast-check'
import { expect, test } from 'vitest'
import { carrierFor, readCarrier, replayCarrier } from '../../lib/message/carrier.ts'
import { isSendable } from '../../lib/message/text.ts'
import { anyMessage } from './any-message.ts'

const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 300 })
const message = { id: 'first-id', body: '{}', attributes: {}, sentAt: 1 }
const carrying = (fields) => JSON.stringify({ 'reprieve.carrier': 1, ...fields })

test('a message comes out of its carrier as it went in', () => {
  check(anyMessage, (sent) => {
    expect(readCarrier(carrierFor(sent, 0))).toEqual({ kind: 'retry', id: sent.id, generation: 0, message: sent })
  })
})

test('a carrier holds nothing that Scheduler would rewrite or SQS would refuse', () => {
  check(fc.oneof(anyMessage, fc.constant({ ...message, body: '\0\ud800\uffff' })), (sent) => {
    expect(carrierFor(sent, 0)).not.toContain('<')
    expect(isSendable(carrierFor(sent, 0))).toBe(true)
  })
})

test('a replayed message travels as a pointer, whatever its size', () => {
  const carrier = carrierFor({ ...message, body: 'x'.repeat(1_000_000) }, 2)
  expect(carrier).toBe('{"reprieve.carrier":1,"id":"first-id","generation":2}')
  expect(readCarrier(carrier)).toEqual({ kind: 'replay', id: 'first-id', generation: 2 })
})

test('a body that is itself a carrier stays a body', () => {
  const body = replayCarrier('other-id', 1)
  expect(readCarrier(carrierFor({ ...message, body }, 0)).message.body).toBe(body)
})

test('a carrier that is cut short is no carrier', () => {
  check(anyMessage, fc.nat(), (sent, length) => {
    const carrier = carrierFor(sent, 0)
    expect(readCarrier(carrier.slice(0, length % carrier.length))).toBeUndefined()
  })
})

test.each([
  ['a later format', { 'reprieve.carrier': 2, message }],
  ['no message and no generation', { id: 'first-id' }],
  ['a generation below 0', { id: 'first-id', generation: -1 }],
  ['an id too long to be one', { id: 'x'.repeat(129), generation: 1 }],
  ['a null message', { message: null }],
  ['a body that is not text', { message: { ...message, body: {} } }],
  ['an attribute with no type', { message: { ...message, attributes: { a: {} } } }],
  [
    'an attribute that is not text',
    { message: { ...message, attributes: { a: { DataType: 'String', StringValue: 1 } } } },
  ],
])('a carrier with %s is refused', (_, fields) => {
  expect(readCarrier(carrying(fields))).toBeUndefined()
})

test('a carrier with any value in any field is refused, or can be carried again', () => {
  check(fc.constantFrom(...Object.keys(message), 'groupId'), fc.jsonValue(), (field, value) => {
    const carrier = readCarrier(carrying({ message: { ...message, [field]: value } }))
    expect(carrier && readCarrier(carrierFor(carrier.message, 0))).toEqual(carrier)
  })
})
