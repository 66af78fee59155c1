import fc from 'fast-check'
import { expect, test } from 'vitest'
import { withCause, withoutCause } from '../../lib/message/cause.ts'
import { reportOf } from '../../lib/message/error-report.ts'
import { MAX_MESSAGE_BYTES, sizeOf } from '../../lib/message/message.ts'
import { isSendable } from '../../lib/message/text.ts'
import { RejectedError } from '../../lib/policy/errors.ts'
import { anyMessage } from './any-message.ts'

const check = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 200 })

const identity = { id: 'first-id', generation: 0, class: 'rejected' }
const causeOf = (error, more = {}) => ({
  ...identity,
  consumer: 'orders',
  queue: 'orders',
  attempts: 1,
  at: 1,
  error: reportOf(error),
  ...more,
})
const cause = causeOf(new RejectedError('No such product'))
const empty = { body: '{}', attributes: {} }
const withAttributes = (count) => ({
  body: '{}',
  attributes: Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`a${n}`, { DataType: 'String', StringValue: 'x' }]),
  ),
})

const anyText = fc.string({ unit: fc.integer({ min: 0, max: 0xffff }).map((unit) => String.fromCharCode(unit)) })
const anyThrown = fc.oneof(
  fc.anything({ withBigInt: true }),
  anyText.map((text) => new RejectedError(text)),
)

test('taking the cause off gives back the message exactly', () => {
  check(anyMessage, ({ body, attributes }) => {
    fc.pre(Object.keys(attributes).length < 10)
    expect(withoutCause(withCause({ body, attributes }, cause))).toEqual({
      id: 'first-id',
      generation: 0,
      message: { id: 'first-id', body, attributes },
    })
  })
})

test('whatever was thrown, SQS accepts the attributes', () => {
  check(anyThrown, anyText, (thrown, subject) => {
    const letter = withCause(empty, causeOf(thrown, { subject }))
    const values = Object.values(letter.attributes).map(({ StringValue }) => StringValue)
    expect(values.map((value) => value !== '' && isSendable(value))).toEqual([true, true, true, true])
    expect(withoutCause(letter)).toMatchObject({ id: 'first-id', generation: 0 })
  })
})

test('near the size limit the cause gives way, and the body never does', () => {
  check(fc.integer({ min: 0, max: 600 }), (room) => {
    const body = 'x'.repeat(MAX_MESSAGE_BYTES - room)
    const letter = withCause({ body, attributes: {} }, cause)
    if (room > 400) expect(letter).toBeDefined()
    if (letter) expect([letter.body === body, sizeOf(letter) <= MAX_MESSAGE_BYTES]).toEqual([true, true])
  })
})

test.each([
  [6, ['reprieve.cause', 'reprieve.class', 'reprieve.error', 'reprieve.attempts']],
  [8, ['reprieve.cause', 'reprieve.class']],
  [9, ['reprieve.cause']],
])('beside %i attributes, the free slots go to %j', (count, names) => {
  expect(Object.keys(withCause(withAttributes(count), cause).attributes).slice(count)).toEqual(names)
})

test("the producer's attributes are never displaced or overwritten", () => {
  expect(withCause(withAttributes(10), cause)).toBeUndefined()
  expect(withCause(withCause(empty, cause), cause)).toBeUndefined()
})

test("a foreign error's text is left out, and a declared error's is kept", () => {
  const foreign = Object.assign(new Error('Key (email)=(ann@example.com) exists'), { code: '23505' })
  const letter = withCause(empty, causeOf(foreign, { fallbackError: reportOf(foreign) }))
  expect(JSON.stringify(letter)).not.toContain('ann@example.com')
  expect(letter.attributes['reprieve.error'].StringValue).toBe('Error (23505)')
  expect(withCause(empty, cause).attributes['reprieve.error'].StringValue).toBe('RejectedError: No such product')
})

test('a cause that Reprieve did not write is ignored', () => {
  const later = JSON.stringify({ ...identity, format: 2 })
  check(fc.oneof(fc.json(), anyText, fc.constant(later)), (StringValue) => {
    expect(
      withoutCause({ body: '{}', attributes: { 'reprieve.cause': { DataType: 'String', StringValue } } }),
    ).toBeUndefined()
  })
})
