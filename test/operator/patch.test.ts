import fc from 'fast-check'
import { expect, test } from 'vitest'
import { applyPatch } from '../../lib/operator/fix/patch.ts'
import { readPatch } from '../../lib/operator/fix/read-patch.ts'

const patch = (body, operations, root?) => applyPatch(body, readPatch(operations), root)

test.each([
  ['{"a": 1.0, "b": 2}', { op: 'replace', path: '/b', value: 'x' }, '{"a": 1.0, "b": "x"}'],
  ['{\n  "a": 1e3\n}', { op: 'add', path: '/b', value: null }, '{\n  "a": 1e3,\n  "b":null\n}'],
  ['{}', { op: 'add', path: '/a~1b~0', value: 1 }, '{"a/b~":1}'],
  ['[1, 2]', { op: 'add', path: '/1', value: 9 }, '[1, 9, 2]'],
  ['[1, 2]', { op: 'add', path: '/-', value: 9 }, '[1, 2, 9]'],
  ['{ "a": 1, "b": 2 }', { op: 'remove', path: '/a' }, '{ "b": 2 }'],
  ['{ "a": 1, "b": 2 }', { op: 'remove', path: '/b' }, '{ "a": 1 }'],
  ['{"a":9007199254740993}', { op: 'move', from: '/a', path: '/b' }, '{"b":9007199254740993}'],
  ['{"a":[1.50]}', { op: 'copy', from: '/a/0', path: '/b' }, '{"a":[1.50],"b":1.50}'],
  ['{"a":1,"a":2}', { op: 'replace', path: '/a', value: 3 }, '{"a":1,"a":3}'],
  ['{"a":{"x":1.0,"y":[]}}', { op: 'test', path: '/a', value: { y: [], x: 1 } }, '{"a":{"x":1.0,"y":[]}}'],
  ['"{\\"a\\":1}"', { op: 'replace', path: '/a', value: '"' }, '"{\\"a\\":\\"\\\\\\"\\"}"'],
  ['{"a":1}', { op: 'add', path: '/__proto__', value: 2 }, '{"a":1,"__proto__":2}'],
])('%s under %j changes only what it must', (body, operation, expected) => {
  expect(patch(body, [operation])).toBe(expected)
})

test.each([
  ['{"a":1}', { op: 'replace', path: '/b', value: 1 }, 'Cannot replace "/b": there is no "b".'],
  ['{"a":1}', { op: 'add', path: '/b/c', value: 1 }, 'there is no "b"'],
  ['{"a":1}', { op: 'add', path: '/a/b', value: 1 }, 'neither an object nor an array'],
  ['{"a":"x"}', { op: 'add', path: '/a/b', value: 1 }, 'does not hold JSON'],
  ['[1]', { op: 'add', path: '/2', value: 1 }, 'not a place in an array of 1'],
  ['[1,2]', { op: 'remove', path: '/01' }, 'there is no "01"'],
  ['{"a":{}}', { op: 'move', from: '/a', path: '/a/b' }, 'into itself'],
  ['{"a":1,"a":2}', { op: 'remove', path: '/a' }, 'is repeated'],
  ['{"a":1,}', { op: 'remove', path: '/a' }, 'not JSON'],
  ['{"a":"1"}', { op: 'test', path: '/a', value: 1 }, 'another value'],
])('%s refuses %j', (body, operation, message) => {
  expect(() => patch(body, [operation])).toThrow(message)
})

test('a patch given as text, as a file is saved, keeps and tests 64-bit numbers exactly', () => {
  const file =
    '\ufeff[\r\n{"op":"test","path":"/n","value":9007199254740993},\r\n{"op":"add","path":"/m","value":18446744073709551615}]\r\n'
  expect(patch('{"n":9007199254740993}', file)).toBe('{"n":9007199254740993,"m":18446744073709551615}')
  expect(() => patch('{"n":9007199254740992}', file)).toThrow('another value')
})

test('inside a JSON string, escapes that the patch does not touch stay as written', () => {
  const body = '{"Message":"{\\"a\\":\\"\\u00e9\\/😀\\",\\n\\"b\\":1}"}'
  expect(patch(body, [{ op: 'replace', path: '/b', value: 2 }], '/Message')).toBe(body.replace(':1', ':2'))
})

test('a patch cannot grow a body without bound', () => {
  const doubling = Array.from({ length: 100 }, () => ({ op: 'copy', from: '', path: '/-' }))
  expect(() => patch(`["${'x'.repeat(1000)}"]`, doubling)).toThrow('over 1 MiB')
})

test('editing the text means the same as editing the value, in or out of a JSON string', () => {
  const json = fc.jsonValue({ maxDepth: 3, stringUnit: 'grapheme' }).map((value) => JSON.parse(JSON.stringify(value)))
  const holder = fc.oneof(fc.array(json, { minLength: 1 }), fc.dictionary(fc.string(), json, { minKeys: 1 }))
  const op = fc.constantFrom('add', 'replace', 'remove')
  const property = fc.property(holder, fc.nat(), op, json, fc.nat(3), (held, pick, op, value, indent) => {
    const document = JSON.parse(JSON.stringify({ held }))
    const keys = Object.keys(held)
    const key = keys[pick % keys.length]
    const text = JSON.stringify(document, null, indent)
    const path = `/held/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`
    const operations = [{ op, path, from: '', value: JSON.stringify(value) }]

    if (Array.isArray(held))
      document.held.splice(Number(key), op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [value]))
    else if (op === 'remove') delete document.held[key]
    else Object.defineProperty(document.held, key, { value })

    const patched = applyPatch(text, operations)
    expect(JSON.parse(patched)).toEqual(document)
    expect(JSON.parse(applyPatch(JSON.stringify({ Message: text }), operations, '/Message')).Message).toBe(patched)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})
