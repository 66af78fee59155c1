import { expect, test } from 'vitest'
import { messagesIn } from '../../lib/cli/messages-file.ts'

const BODY = '{"order":9007199254740993}'
const attributes = { tenant: { DataType: 'String', StringValue: 'acme' } }
const read = (value, options?) => messagesIn('in.json', JSON.stringify(value), options)

const RECEIVED = {
  MessageId: 'm',
  ReceiptHandle: 'r',
  Body: BODY,
  Attributes: { MessageGroupId: 'g', SequenceNumber: '1' },
  MessageAttributes: attributes,
}

const SPELLINGS = {
  'snake case': {
    message_id: 'm',
    receipt_handle: 'r',
    body: BODY,
    attributes: { message_group_id: 'g', sequence_number: '1' },
    message_attributes: { tenant: { data_type: 'String', string_value: 'acme' } },
  },
  'kebab case': {
    'message-id': 'm',
    'md5-of-body': '0',
    body: BODY,
    attributes: { MessageGroupId: 'g', SequenceNumber: '1' },
    'message-attributes': { tenant: { 'data-type': 'String', 'string-value': 'acme' } },
  },
  'the names of a request to send': {
    Id: 'm',
    MessageBody: BODY,
    MessageGroupId: 'g',
    MessageDeduplicationId: 'd',
    MessageAttributes: attributes,
  },
  'attributes as plain values': {
    id: 'm',
    body: BODY,
    systemAttributes: { ApproximateReceiveCount: '3', MessageGroupId: 'g', SequenceNumber: '1' },
    messageAttributes: { tenant: 'acme' },
  },
}

test.each(Object.entries(SPELLINGS))('a message in %s is read whole, alone or in any list', (_, saved) => {
  const expected = { savedId: 'm', body: BODY, attributes, groupId: 'g', fifo: true }
  expect(read(saved)).toMatchObject([expected])
  for (const name of ['Records', 'messages', 'Entries', 'items']) {
    expect(read({ queue: 'orders', [name]: [saved, saved] })).toMatchObject([expected, expected])
  }
  expect(read([saved, saved])).toMatchObject([expected, expected])
})

test('the entries of a batch to send are read, though they have only an id and a body', () => {
  expect(read([{ Id: '1', MessageBody: 'Hello' }])).toMatchObject([{ savedId: '1', body: 'Hello' }])
})

test('a list of messages on each line is read, and so is a list of such lists', () => {
  const page = JSON.stringify([RECEIVED, RECEIVED])
  for (const text of [`${page}\n${page}`, `[${page},${page}]`]) {
    expect(messagesIn('in.json', text).map(({ body }) => body)).toEqual([BODY, BODY, BODY, BODY])
  }
})

test.each([{ ResponseMetadata: { HTTPStatusCode: 200 } }, { Messages: [], ResponseMetadata: {} }, { $metadata: {} }])(
  "an SDK's empty receive, %j, holds no message",
  (empty) => {
    expect(read([empty, { ...empty, Messages: [RECEIVED] }])).toMatchObject([{ body: BODY }])
  },
)

const SQS_ID = '6f1c2a34-1111-4222-8333-444455556661'

const UNCLEAR = [
  [{ MessageId: SQS_ID, Body: 'order-1,3,EUR' }, '"MessageId" and "Body"'],
  [{ MessageId: 'm', Body: '<order/>' }, '"MessageId" and "Body"'],
  [{ saved: [{ message_id: SQS_ID, body: '<order/>' }] }, '"message_id" and "body" at .saved[0]'],
  [{ message_id: 'm', body: BODY }, '"message_id" and "body"'],
  [{ messageId: 'm', body: { order: 1 }, savedAt: 1 }, '"messageId" and "body"'],
  [{ id: 'm', body: BODY }, '"id" and "body"'],
  [{ MessageId: 'm', Payload: BODY }, '"MessageId" and "Payload"'],
  [{ id: 'm', receipt_handle: 'r', content: 'Hello' }, 'it has no body'],
  [{ payload: 'Hello', headers: { ApproximateReceiveCount: '2' } }, 'Its fields are "payload", "headers"'],
  [{ level: 'INFO', event: { Records: [RECEIVED] } }, 'at .event.Records[0]'],
  [{ first: [RECEIVED], second: [RECEIVED] }, 'at .first[0]'],
  [{ message: RECEIVED }, 'at .message'],
]

test.each(UNCLEAR)('%j is refused by name, unless the file is said to hold bodies', (value, named) => {
  expect(() => read([{ order: 1 }, value])).toThrow(/item 2: .*--bodies/s)
  expect(() => read([{ order: 1 }, value])).toThrow(named)
  expect(read([value], { bodies: true })).toMatchObject([{ body: JSON.stringify(value) }])
})

test.each([
  { Type: 'Notification', MessageId: 'm', TopicArn: 'arn', Message: BODY, MessageAttributes: { a: { Value: '1' } } },
  { body: 'e30=', 'content-encoding': 'utf-8', headers: { id: 'm' }, properties: { body_encoding: 'base64' } },
  { messageId: 'm', messageType: ['urn:message:Shop:Order'], message: { order: 1 } },
  { id: 'm', type: 'order.placed', data: BODY },
  { id: 7, body: 'Nice post', attributes: { likes: 2 } },
  { to: '+15550100', messageBody: 'Your parcel is here' },
  { chat: 1, items: [{ messageId: 'm', body: 'Hello' }] },
])('%j is a body', (value) => {
  expect(read(value)).toMatchObject([{ body: JSON.stringify(value) }])
})
