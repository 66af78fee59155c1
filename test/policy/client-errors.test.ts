import { expect, test } from 'vitest'
import { classify } from '../../lib/policy/classify.ts'
import { leavesInDoubt } from '../../lib/policy/in-doubt.ts'
import { readShapes } from './shapes.ts'

/**
 * Each line is what one client threw, without its stack and its request.
 * - `provoked`: the real client met a stand-in server on loopback. `meets` says what that server did.
 * - `read`: the error was built from the client's own error class.
 * - `described`: it was written out from the client's source or its users' reports, and no client ran.
 *
 * The expected classes are model-labelled. `missed` marks a temporary error that shows no sign that is safe to act on.
 */
const shapes = readShapes('client-errors.jsonl')

const NOW = Date.parse('2027-01-01T00:00:00Z')

test.each(shapes.filter(({ missed }) => !missed))('$client: $meets is $class', (shape) => {
  const { class: failureClass, retryAfterMs } = classify(shape.error, NOW)
  expect({ class: failureClass, retryAfterMs }).toEqual({ class: shape.class, retryAfterMs: shape.retryAfterMs })
})

test.each(shapes.filter(({ missed }) => missed))('$client: $meets is missed, and so unknown', ({ error }) => {
  expect(classify(error, NOW).class).toBe('unknown')
})

// These were still opening their connection, so they had sent no request.
const IN_HANDSHAKE = ['amqplib', 'cassandra-driver', 'mqtt']
const cutOff = shapes.filter(
  ({ client, meets }) => /^(reset|timeout|drop)$/.test(meets) && !IN_HANDSHAKE.includes(client),
)

test.each(cutOff)('$client: $meets leaves the effect in doubt', ({ error }) => {
  expect(leavesInDoubt(error, classify(error, NOW))).toBe(true)
})
