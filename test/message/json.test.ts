import { createHash } from 'node:crypto'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonicalJson, eventHashOf, hashesAlike, payloadHashOf } from '../../lib/message/canonical-json.ts'
import { MAX_NESTING, readJson } from '../../lib/message/json.ts'

const seeded = { seed: 1, numRuns: 300 }
const read = (text) => readJson(text, 'It')
const json = fc.jsonValue({ stringUnit: 'binary' }).map((value) => JSON.parse(JSON.stringify(value)))

function reversed(value) {
  if (Array.isArray(value)) return value.map(reversed)
  if (typeof value !== 'object' || value === null) return value
  return Object.fromEntries(
    Object.entries(value)
      .map(([key, member]) => [key, reversed(member)])
      .reverse(),
  )
}

test('layout and key order never change the canonical text, which still holds the content', () => {
  const property = fc.property(json, (value) => {
    const canonical = canonicalJson(read(JSON.stringify(value)))
    expect(canonicalJson(read(JSON.stringify(reversed(value), null, 2)))).toBe(canonical)
    expect(JSON.parse(canonical)).toEqual(value)
  })
  fc.assert(property, seeded)
})

test('every integer is read exactly, and digits in a string stay a string', () => {
  const integers = fc.oneof(
    fc.bigInt(),
    fc.bigInt(2n ** 53n - 5n, 2n ** 53n + 5n),
    fc.nat(80).map((n) => 2n ** BigInt(n)),
  )
  const property = fc.property(integers, fc.string(), (integer, key) => {
    const [{ [key]: number }, text] = read(`[{${JSON.stringify(key)}: ${integer}}, "\\"${integer}"]`)
    expect([BigInt(number), String(number), text]).toEqual([integer, String(integer), `"${integer}`])
  })
  fc.assert(property, seeded)
})

test.each(['1.0', '1e2', '-0', '0.10000000000000001', '9007199254740993.0'])('%s is hashed as written', (number) => {
  expect(canonicalJson(read(`{ "__proto__": [${number}] }`))).toBe(`{"__proto__":[${number}]}`)
})

test.each(['9007199254740993.0', '9.007199254740993e15', '90071992547409930E-1'])('%s is an integer too', (number) => {
  expect(read(number)).toBe(9007199254740993n)
})

test.each(['1e30', '1.2345678901234566e25', '9.9999999999999992e22', '1e999999999', '0.30000000000000004'])(
  '%s is a float',
  (number) => {
    expect(read(number)).toBe(Number(number))
  },
)

test('nesting is allowed up to the limit, and brackets in strings do not count', () => {
  const nested = (depth) => `${'['.repeat(depth)}"[[{"${']'.repeat(depth)}`
  expect(read(nested(MAX_NESTING)).flat(MAX_NESTING)).toEqual(['[[{'])
  expect(() => read(nested(MAX_NESTING + 1))).toThrow('nested more than')
})

test('a byte order mark is passed over, and a string of nothing but escapes is no trouble', () => {
  expect(read(`\ufeff"${'\\"'.repeat(500_000)}"`)).toHaveLength(500_000)
})

test('a number is hashed as written, in any notation and at any place', () => {
  const digits = (most) => fc.stringMatching(new RegExp(`^[0-9]{0,${most}}$`))
  const whole = fc.oneof(fc.constant('0'), fc.bigInt(1n, 999n).map(String), fc.bigInt(1n, 10n ** 24n).map(String))
  const fraction = fc.tuple(fc.nat(8), digits(18)).map(([zeros, rest]) => `.${'0'.repeat(zeros)}${rest || '1'}`)
  const exponent = fc.constantFrom('', '', '', 'e2', 'E-7', 'e+21')
  const number = fc.tuple(fc.constantFrom('', '-'), whole, fc.option(fraction, { nil: '' }), exponent)
  const place = fc.constantFrom('[#]', '[1,#]', '{"a":#}', '{"a":\n\t# }')
  const property = fc.property(number, place, (parts, around) => {
    const text = around.replace('#', parts.join(''))
    expect(canonicalJson(read(text))).toBe(text.replace(/\s/g, ''))
  })
  fc.assert(property, { ...seeded, numRuns: 3000 })
})

test('objects that begin alike each keep their own keys', () => {
  const text = '[{"b":1,"a":2},{"b":3,"c":4},{"b":5},{"b":{"b":6,"a":7},"d":8}]'
  expect(canonicalJson(read(text))).toBe('[{"a":2,"b":1},{"b":3,"c":4},{"b":5},{"b":{"a":7,"b":6},"d":8}]')
})

test("a payload's hash is that of its canonical text, however long", () => {
  const property = fc.property(json, fc.nat(2000), (value, copies) => {
    const payload = read(JSON.stringify(Array(copies).fill(value)))
    expect(payloadHashOf(payload)).toBe(createHash('sha256').update(canonicalJson(payload)).digest('base64url'))
    expect(canonicalJson(payload)).toBe(`[${Array(copies).fill(canonicalJson(value))}]`)
  })
  fc.assert(property, { ...seeded, numRuns: 30 })
})

test('a string is written as JSON.stringify writes it', () => {
  const anyText = fc.string({ unit: fc.oneof(fc.nat(127), fc.nat(0xffff)).map((unit) => String.fromCharCode(unit)) })
  fc.assert(
    fc.property(anyText, (text) => canonicalJson(text) === JSON.stringify(text)),
    seeded,
  )
})

test('comparing an event with its payload never stands in for a hash that would differ', () => {
  const payloads = [
    '1',
    '"1"',
    '[1]',
    '[1.0]',
    '[1,2]',
    '{"0":1}',
    '{"a":1}',
    '{"a":1e0}',
    '{"b":1}',
    '{}',
    '[]',
    '[null]',
  ].map(read)
  const values = [...payloads, { a: undefined }, [undefined], new Date(1), new Map(), { a: 1, b: 1 }, [Number.NaN]]
  const alike = values.flatMap((event) =>
    values.flatMap((payload) => (hashesAlike(event, payload) ? [[event, payload]] : [])),
  )
  expect(alike.length).toBeGreaterThan(10)
  for (const [event, payload] of alike) expect(eventHashOf(event)).toBe(payloadHashOf(payload))
})
