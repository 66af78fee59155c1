import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { messagesIn } from '../../lib/cli/messages-file.ts'

const bodies = (text, name = 'in.json') => messagesIn(name, text).map(({ body }) => body)
const event = (...records) =>
  JSON.stringify({ Records: records.map((record) => ({ eventSource: 'aws:sqs', body: '{}', ...record })) }, null, 2)

describe('bodies', () => {
  test('an array item keeps its own text, 64-bit numbers included, and a string item is the body itself', () => {
    const text = '[ {"id": 9007199254740993, "n": 1.50, "s": "]\\u00e9,"},\n"{oops", 12345678901234567890, [1, [2]] ]'
    expect(bodies(text)).toEqual([
      '{"id": 9007199254740993, "n": 1.50, "s": "]\\u00e9,"}',
      '{oops',
      '12345678901234567890',
      '[1, [2]]',
    ])
  })

  test('any values come back as written, in an array or as lines, with any line ends', () => {
    const value = fc.dictionary(fc.stringMatching(/^[a-z]{1,3}$/), fc.jsonValue({ maxDepth: 2 }))
    const property = fc.property(fc.array(value, { minLength: 1 }), fc.constantFrom('\n', '\r\n'), (values, end) => {
      const compact = values.map((each) => JSON.stringify(each))
      const indented = values.map((each) => JSON.stringify(each, null, 2))
      expect(bodies(`${end}${compact.join(end + end)}${end}`)).toEqual(compact)
      expect(bodies(`[\n${indented.join(',\n')}\n]`.replaceAll('\n', end))).toEqual(indented)
      expect(bodies(indented.join('\n').replaceAll('\n', end))).toEqual(indented)
    })
    fc.assert(property, { seed: 1, numRuns: 100 })
  })

  test.each([
    ['first', '{oops\n{"a":1}\n\n{"a":2}', 'line 1'],
    ['in the middle', '{"a":1}\n\n{oops\n{"a":2}', 'line 3'],
    ['last', '{"a":1}\n{"a":2}\n{oops', 'line 3'],
  ])('a line that is not JSON, %s, is a message like the others, and is marked', (_, text, place) => {
    const messages = messagesIn('in.txt', text)
    expect(messages).toHaveLength(3)
    expect(messages.filter(({ malformed }) => malformed)).toMatchObject([{ body: '{oops', place }])
  })

  test.each([
    '{"Records":[{"eventSource":"aws:s3","s3":{}}]}',
    '{"Records":[{"EventSource":"aws:sns"}]}',
    '{"Messages":["hello"],"chat":1}',
    '{"messages":[{"messageId":"m-1","body":"Hello"}]}',
    '{"messageId":"m-1","body":"Dear customer"}',
  ])('%s is a body, not a saved message', (text) => {
    expect(bodies(text)).toEqual([text])
  })

  test('a body nested 100,000 deep is read', () => {
    const deep = `{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`
    expect(bodies(`[${deep}]`)).toEqual([deep])
  })
})

describe('saved messages', () => {
  const attributes = {
    n: { DataType: 'Number', StringValue: '7' },
    b: { DataType: 'Binary.gzip', BinaryValue: new Uint8Array([0, 255]) },
  }

  test('a Lambda event keeps attributes and group, and a group alone is not FIFO', () => {
    const messageAttributes = {
      n: { dataType: 'Number', stringValue: '7', binaryValue: null, stringListValues: [] },
      b: { dataType: 'Binary.gzip', binaryValue: 'AP8=' },
    }
    const text = event({ messageId: 'm', body: 'a\r\nb', messageAttributes, attributes: { MessageGroupId: 'g' } })
    expect(messagesIn('in.json', text)).toEqual([
      { place: 'record 1', savedId: 'm', body: 'a\r\nb', attributes, groupId: 'g', fifo: false },
    ])
  })

  test('receive-message answers are read one after another, or as the bare list', () => {
    const message = {
      ReceiptHandle: 'r',
      Body: 'x',
      Attributes: { MessageGroupId: 'g', SequenceNumber: '18873177232222703872' },
      MessageAttributes: { n: attributes.n, b: { DataType: 'Binary.gzip', BinaryValue: 'AP8=' } },
    }
    const answer = JSON.stringify({ Messages: [message] }, null, 4)
    const expected = { body: 'x', attributes, groupId: 'g', fifo: true }
    expect(messagesIn('in.json', `${answer}\n${answer}\n`)).toMatchObject([expected, expected])
    expect(messagesIn('in.json', JSON.stringify([message]))).toMatchObject([expected])
  })

  test.each([
    [
      'Java',
      {
        records: [
          {
            messageId: 'm',
            receiptHandle: null,
            body: 'x',
            eventSource: null,
            eventSourceArn: 'arn:aws:sqs:us-east-1:1:q.fifo',
            attributes: { MessageGroupId: 'g' },
            messageAttributes: { n: { dataType: 'Number', stringValue: '7', binaryValue: null } },
          },
        ],
      },
    ],
    [
      '.NET',
      {
        Records: [
          {
            MessageId: 'm',
            Body: 'x',
            EventSource: 'aws:sqs',
            EventSourceArn: 'arn:aws:sqs:us-east-1:1:q.fifo',
            Attributes: { MessageGroupId: 'g' },
            MessageAttributes: { n: attributes.n },
          },
        ],
      },
    ],
  ])('an event that %s saved under its own field names gives its messages', (_, saved) => {
    expect(messagesIn('in.json', JSON.stringify(saved))).toEqual([
      { place: 'record 1', savedId: 'm', body: 'x', attributes: { n: attributes.n }, groupId: 'g', fifo: true },
    ])
  })

  test('a body that was saved as an object is its text as written, 64-bit numbers included', () => {
    const record = (id) => `{"eventSource":"aws:sqs", "note":"body", "body": {"id": ${id}, "body": [1.50]}}`
    const ids = ['9007199254740993', '9007199254740995']
    const expected = ids.map((id) => `{"id": ${id}, "body": [1.50]}`)
    expect(bodies(`{"Records": [${ids.map(record)}]}`)).toEqual(expected)
    expect(bodies(ids.map(record).join('\n'))).toEqual(expected)
  })

  test('a queue named .fifo is FIFO', () => {
    expect(messagesIn('in.json', event({ eventSourceARN: 'arn:aws:sqs:us-east-1:1:q.fifo' }))[0].fifo).toBe(true)
  })
})

test.each([
  ['nothing', ' \n', 'it holds no messages'],
  ['an empty event', '{"Records": []}', 'it holds no messages'],
  ['a missing comma', '[\n{"a":1}\n{"a":2}\n]', 'line 3, column 1: a comma is missing'],
  ['a trailing comma', '[\n{"a":1},\n]', 'line 3, column 1: a value is missing, or a comma is one too many'],
  ['an event cut short', event({}).slice(0, -2), 'the text ends too soon'],
  ['a second answer cut short', `${event({})}\n{\n "Records" []}`, 'line 10, column 12: a colon is missing'],
  ['a comment above an array', '// saved today\n[\n{"a":1},\n{"a":2}\n]', 'line 1, column 1: JSON has no comments'],
  ['a spreadsheet', 'id,name\n1,Ann', 'line 1, column 1: this is not a JSON value'],
  ['no body', event({}, { body: undefined }), 'record 2: it has no body'],
  ['an empty body', event({ body: '' }), 'record 1: its body is empty'],
  ['a character that SQS refuses', '["a", "\\u001b"]', 'item 2: its body holds the character U+001B'],
  ['too big a body', JSON.stringify(['é'.repeat(524_289)]), 'item 1: it has 1048578 bytes'],
  ['endless nesting', '['.repeat(100_000), 'line 1'],
])('a file with %s is refused with the place and the cause', (_, text, reason) => {
  expect(() => messagesIn('in.json', text)).toThrow(/^Cannot read in\.json: /)
  expect(() => messagesIn('in.json', text)).toThrow(reason)
})
