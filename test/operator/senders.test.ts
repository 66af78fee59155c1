import { startCloud } from 'sqs-reprieve/testing'
import { afterAll, expect, test } from 'vitest'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { text } from './shop.ts'

const received = []
const handler = async ({ Records }) => void received.push(...Records)
const { cloud, world } = await startCloudAndWorld({ watched: { billing: { handler, subject: '/invoiceId' } } })
afterAll(() => cloud.stop())

const { queueArn, queueUrl, deadLetterQueueUrl } = cloud.watched.billing.settings
const FUNCTION = 'arn:aws:lambda:us-east-1:123456789012:function:bill:$LATEST'
const INVOICE = '{"invoiceId":"inv-1", "account": 9007199254740993}'
const TENANT = { tenant: text('acme') }

const texts = (values) => Object.fromEntries(Object.entries(values).map(([name, value]) => [name, text(value)]))
const ofLambda = (status, message) => ({
  ...texts({ RequestID: 'r-1', ErrorMessage: message }),
  ErrorCode: text(status, 'Number'),
})
const ofRule = (more) =>
  texts({ TARGET_ARN: queueArn, ERROR_CODE: 'NO_PERMISSIONS', ERROR_MESSAGE: 'Denied', RETRY_ATTEMPTS: '2', ...more })
const ofSchedule = (more?) =>
  ofRule({ SCHEDULE_ARN: 'arn:aws:scheduler:us-east-1:123456789012:schedule/g/s', EXECUTION_ID: 'e-1', ...more })
const batchInfo = {
  shardId: 'shardId-1',
  startSequenceNumber: '100',
  endSequenceNumber: '105',
  streamArn: 'arn:stream',
}
const headers = (more?) => ({
  'NServiceBus.MessageId': 'm-1',
  'NServiceBus.EnclosedMessageTypes': 'Billing.Invoiced, Billing, Version=1.0.0.0',
  'NServiceBus.ExceptionInfo.ExceptionType': 'System.TimeoutException',
  'NServiceBus.ExceptionInfo.Message': 'The operation has timed out.',
  'NServiceBus.ExceptionInfo.StackTrace': 'at Billing.Handler.Handle()',
  'NServiceBus.FailedQ': 'billing.work',
  ...more,
})
const wrapped = (more?) => JSON.stringify({ Headers: headers(more), Body: btoa(INVOICE), S3BodyKey: null })
const bare = { 'NServiceBus.AmazonSQS.Headers': text(JSON.stringify(headers({ 'NServiceBus.MessageId': 'm-2' }))) }
const notification = JSON.stringify({ Type: 'Notification', TopicArn: 'arn:topic', Message: INVOICE })
const event = `{"detail-type":"Invoiced","detail":${INVOICE}}`
const envelope = `{"messageType":["urn:message:Billing:Invoiced"],"message":${INVOICE}}`

function arrive(MessageBody, MessageAttributes = {}) {
  return world.sqs.operations.SendMessage({ QueueUrl: deadLetterQueueUrl, MessageBody, MessageAttributes }).MessageId
}

/**
 * Each is what arrives, what is then said of it, and what a replay sends if that differs from the body. One that
 * was meant for a function needs `to`.
 */
const REPLAYABLE = {
  "a function's DLQ": {
    to: 'billing',
    arrives: [INVOICE, ofLambda('200', 'Task timed out after 3.00 seconds')],
    cause: { sender: 'lambda-async', error: { name: 'FunctionError', message: 'Task timed out after 3.00 seconds' } },
  },
  'a failure destination': {
    to: 'billing',
    arrives: [
      `{"version":"1.0","requestContext":{"requestId":"r-1","functionArn":"${FUNCTION}","condition":"RetriesExhausted","approximateInvokeCount":3},
        "requestPayload": ${INVOICE} ,"responsePayload":{"errorType":"KeyError","errorMessage":"'vat'","stackTrace":["bill.py, line 7"]}}`,
    ],
    cause: {
      sender: 'lambda-destination',
      attempts: 3,
      error: { name: 'KeyError', stack: expect.stringMatching(/bill.py.*r-1/s) },
    },
    body: INVOICE,
  },
  'a failure destination, for an event that never ran': {
    to: 'billing',
    arrives: [
      `{"requestContext":{"functionArn":"${FUNCTION}","condition":"EventAgeExceeded"},"requestPayload":${INVOICE}}`,
    ],
    cause: { error: { name: 'EventAgeExceeded', message: 'Lambda gave up on invoking bill.' } },
    body: INVOICE,
  },
  'an SNS subscription': {
    arrives: [notification, ofLambda('403', 'Access denied')],
    cause: { sender: 'sns', error: { name: 'DeliveryFailed', code: '403', message: 'Access denied' } },
  },
  'an SNS subscription that leaves no attributes': {
    arrives: [notification],
    cause: { error: { name: 'NoCause', code: '{account: number, invoiceId: string}' } },
  },
  'an EventBridge rule': {
    arrives: [event, ofRule({ RULE_ARN: 'arn:aws:events:us-east-1:123456789012:rule/r' })],
    cause: {
      sender: 'eventbridge',
      attempts: 3,
      eventType: 'Invoiced',
      error: { code: 'NO_PERMISSIONS', message: 'Denied' },
    },
  },
  Scheduler: {
    arrives: [JSON.stringify({ MessageBody: INVOICE, QueueUrl: queueUrl, MessageAttributes: TENANT }), ofSchedule()],
    cause: { sender: 'scheduler', error: { code: 'NO_PERMISSIONS' } },
    body: INVOICE,
    attributes: TENANT,
  },
  MassTransit: {
    arrives: [envelope, { ...TENANT, ...texts({ 'MT-Reason': 'fault', 'MT-Fault-Message': 'No such customer' }) }],
    cause: {
      sender: 'masstransit',
      eventType: 'Billing:Invoiced',
      error: { name: 'Fault', message: 'No such customer' },
    },
    attributes: TENANT,
  },
  'NServiceBus, wrapped': {
    arrives: [wrapped()],
    cause: {
      sender: 'nservicebus',
      eventType: 'Billing.Invoiced',
      error: { name: 'System.TimeoutException', stack: 'at Billing.Handler.Handle()' },
    },
  },
  'NServiceBus, bare': {
    arrives: [INVOICE, bare],
    cause: { sender: 'nservicebus', error: { message: 'The operation has timed out.' } },
    attributes: bare,
  },
}

test.each(Object.entries(REPLAYABLE))(
  'a letter from %s has its cause, replays as first sent, and is noticed when it comes back',
  async (_name, shape) => {
    const { arrives, cause, body = arrives[0], attributes = {} } = shape
    const id = arrive(...arrives)
    expect(await cloud.operate({ action: 'show', id })).toMatchObject({ subject: 'inv-1', cause, body })

    const { runId } = await cloud.operate({ action: 'replay', ids: [id], to: shape.to })
    await cloud.settle()
    const { body: sent, messageAttributes } = received.pop()
    expect([sent, Object.keys(messageAttributes)]).toEqual([body, Object.keys(attributes)])

    // The sender makes a new SQS message, and NServiceBus also rewrites its headers.
    const again = arrive(
      arrives[0] === wrapped() ? wrapped({ 'NServiceBus.TimeOfFailure': 'later' }) : arrives[0],
      arrives[1],
    )
    expect((await cloud.operate({ action: 'list' })).letters).toMatchObject([{ id: again, status: 'open' }])
    const { sent: notSeenAgain = 0, deadAgain } = (await cloud.operate({ action: 'progress', runId })).receipt
    expect([notSeenAgain, deadAgain]).toEqual([0, 1])
    await cloud.operate({ action: 'discard', ids: [again], reason: 'Done with it' })
  },
)

test.each([
  [
    'a stream mapping',
    [
      JSON.stringify({
        requestContext: { functionArn: FUNCTION, condition: 'RetryAttemptsExhausted' },
        KinesisBatchInfo: batchInfo,
      }),
    ],
    { sender: 'lambda-stream', error: { name: 'RetryAttemptsExhausted' } },
    'Read 100 to 105 from shardId-1 of arn:stream',
  ],
  [
    'a pipe',
    [
      JSON.stringify({
        context: { partnerResourceArn: 'arn:aws:pipes:us-east-1:1:pipe/feed', condition: 'RecordAgeExceeded' },
        DDBStreamBatchInfo: batchInfo,
      }),
    ],
    { sender: 'pipes', error: { message: 'feed gave up on a batch of stream records.' } },
    'only points at records',
  ],
  [
    'a schedule whose input was cut',
    ['{"MessageBody":"{', ofSchedule({ IS_PAYLOAD_TRUNCATED: 'true' })],
    { sender: 'scheduler' },
    'cut',
  ],
  [
    'another endpoint of a shared error queue',
    [wrapped({ 'NServiceBus.FailedQ': 'shipping' })],
    { queue: 'shipping' },
    'shipping',
  ],
  ["a function's DLQ", [INVOICE, ofLambda('200', 'Failed')], { sender: 'lambda-async' }, 'meant for a Lambda function'],
  ['a function that SNS invoked', [notification, ofLambda('200', 'Failed')], {}, 'meant for a Lambda function'],
  ['a failure destination', REPLAYABLE['a failure destination'].arrives, {}, `meant for ${FUNCTION}`],
  ["a function's rule", [event, ofRule({ RULE_ARN: 'arn:rule', TARGET_ARN: FUNCTION })], {}, `meant for ${FUNCTION}`],
  ["a function's schedule", [INVOICE, ofSchedule({ TARGET_ARN: FUNCTION })], {}, `meant for ${FUNCTION}`],
])('a letter from %s says why it cannot be replayed', async (_name, arrives, cause, why) => {
  const id = arrive(...arrives)
  const reason = expect.stringContaining(why)
  expect(await cloud.operate({ action: 'show', id })).toMatchObject({ cause, unsendable: reason })
  expect(await cloud.operate({ action: 'replay', ids: [id] })).toMatchObject({
    taken: 0,
    leftLetters: [{ outcome: 'unsendable', reason }],
  })
})

test("a sender's record that was a queue's own message stays whole when SQS moves it", async () => {
  const failing = await startCloud({ watched: { failures: { handler: () => Promise.reject(new Error('No')) } } })
  const [body] = REPLAYABLE['a failure destination'].arrives
  const id = await failing.watched.failures.send(body)
  await failing.settle()
  expect(await failing.operate({ action: 'show', id })).toMatchObject({ body, cause: { sender: 'sqs' } })
  await failing.stop()
})

test('two functions that fail in the same way make two groups', async () => {
  const [record] = REPLAYABLE['a failure destination'].arrives
  const ids = ['bill-1', 'bill-2'].map((name) => arrive(record.replace(':bill:', `:${name}:`)))
  const errors = []
  const { groups } = await cloud.operate({ action: 'groups', limit: 100 })
  for (const id of ids) {
    const { group } = await cloud.operate({ action: 'show', id })
    errors.push(groups.find((each) => each.id === group).error)
  }
  expect(errors).toEqual(['bill-1: KeyError: *', 'bill-2: KeyError: *'])
})
