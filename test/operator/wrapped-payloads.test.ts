import { createHash } from 'node:crypto'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { watchBilling } from './billing.ts'
import { text } from './shop.ts'

const INVOICE = { invoiceId: 'inv-1', email: 'eve@example.com' }
const base64 = (value) => btoa(JSON.stringify(value))
const bytes = (length) => createHash('shake256', { outputLength: length }).digest('base64')
const sns = (Message, more = {}) => ({ Type: 'Notification', Message, Signature: bytes(256), ...more })
const HEADERS = { 'NServiceBus.MessageId': 'm-1', 'NServiceBus.EnclosedMessageTypes': 'Billing.Invoiced, Billing' }
const celery = (body) => ({ body, headers: { task: 'billing.invoice' }, properties: { body_encoding: 'base64' } })
const COUNT = { action: 'count', where: { contains: INVOICE.email } }

test.each([
  ['base64', base64({ ...INVOICE, type: 'invoiced' }), 'invoiced'],
  ['base64 inside SNS', sns(base64({ ...INVOICE, type: 'invoiced' })), 'invoiced'],
  ["Celery's message", base64(celery(base64([[], INVOICE, { callbacks: null }]))), 'billing.invoice'],
  ["MassTransit's envelope", { messageType: ['urn:message:Billing:Invoiced'], message: INVOICE }, 'Billing:Invoiced'],
  ["NServiceBus's envelope", { Headers: HEADERS, Body: base64(INVOICE) }, 'Billing.Invoiced'],
  ['NServiceBus inside SNS', sns(JSON.stringify({ Headers: HEADERS, Body: base64(INVOICE) })), 'Billing.Invoiced'],
  [
    "a body with NServiceBus's headers beside it",
    INVOICE,
    'Billing.Invoiced',
    { 'NServiceBus.AmazonSQS.Headers': text(JSON.stringify(HEADERS)) },
  ],
  ["a body with Spring's type beside it", INVOICE, 'com.acme.Invoiced', { JavaType: text('com.acme.Invoiced') }],
])('a payload in %s gives its subject and type, and can be erased', async (_name, body, eventType, attributes?) => {
  const billing = await watchBilling()
  const [id] = await billing.kill([body], { attributes })
  expect(await billing.list({ contains: INVOICE.email })).toMatchObject([{ id, subject: 'inv-1', eventType }])
  expect(await billing.operate({ ...COUNT, action: 'erase', reason: 'They asked' })).toMatchObject({ count: 1 })
})

test('a search reads base64 in any field, and is exact in spite of hashes and signatures', async () => {
  const billing = await watchBilling()
  const hashes = { sha512: bytes(64), hex: Buffer.from(bytes(96), 'base64').toString('hex') }
  await billing.kill([{ records: [{ data: base64(INVOICE) }] }, sns(JSON.stringify(hashes))])
  expect(await billing.operate(COUNT)).toMatchObject({ count: 1, exact: true })
})

test('a search is not exact if a payload is compressed, encrypted or kept in S3', async () => {
  const billing = await watchBilling()
  const zipped = gzipSync(JSON.stringify(INVOICE)).toString('base64')
  const bodies = [
    { Headers: HEADERS, Body: bytes(30) },
    { Headers: HEADERS, Body: '', S3BodyKey: 'bodies/m-1' },
    base64(celery(zipped)),
    { sealed: bytes(100) },
    ['software.amazon.payloadoffloading.PayloadS3Pointer', { s3BucketName: 'bodies', s3Key: 'm-1' }],
  ]
  await billing.kill(bodies)
  expect(await billing.operate(COUNT)).toMatchObject({ count: 0, exact: false, unread: bodies.length })
})
