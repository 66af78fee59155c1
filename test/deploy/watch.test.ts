import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { SQS } from '@aws-sdk/client-sqs'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { deploy } from './cdk.ts'
import { startMoto } from './moto-server.ts'

const MESSAGES = 1000
const folder = mkdtempSync(join(tmpdir(), 'reprieve-watch-'))
const eventually = (check) => vi.waitFor(check, { timeout: 300_000, interval: 2000 })

const moto = await startMoto()
const sqs = new SQS({ endpoint: moto.endpoint, useQueueUrlAsEndpoint: false })
await sqs.createQueue({ QueueName: 'billing-dlq' })
const deadLetterTargetArn = 'arn:aws:sqs:us-east-1:123456789012:billing-dlq'
const { QueueUrl } = await sqs.createQueue({
  QueueName: 'billing',
  Attributes: { VisibilityTimeout: '10', RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount: 1 }) },
})

/** A third are invoices whose currency the consumer refuses. The rest are refunds, which it cannot handle at all. */
const messages = Array.from({ length: MESSAGES }, (_, index) => ({
  body: `{ "kind": "${index % 3 ? 'refund' : 'invoice'}", "invoiceId": "inv-${index}",\n  "currency": "eur", "account": 9007199254740993, "note": "é\\u00e9" }`,
  attributes: {
    tenant: { DataType: 'String', StringValue: `t-${index}` },
    blob: { DataType: 'Binary', BinaryValue: new Uint8Array([0, 255, index % 256]) },
  },
}))
const invoices = messages.filter(({ body }) => body.includes('"invoice"'))

const handled = []
let isConsuming = true

/** It knows nothing of Reprieve. */
async function consume() {
  while (isConsuming) {
    const { Messages = [] } = await sqs.receiveMessage({
      QueueUrl,
      MaxNumberOfMessages: 10,
      MessageAttributeNames: ['All'],
    })
    const good = Messages.filter(({ Body }) => Body.includes('"invoice"') && Body.includes('"EUR"'))
    handled.push(...good.map(({ Body, MessageAttributes }) => ({ body: Body, attributes: MessageAttributes })))
    const Entries = good.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }))
    if (Entries.length > 0) await sqs.deleteMessageBatch({ QueueUrl, Entries })
    if (Messages.length === 0) await setTimeout(250)
  }
}

let live: Awaited<ReturnType<typeof deploy>>['live']
let consuming: Promise<void>

beforeAll(async () => {
  for (let from = 0; from < MESSAGES; from += 10) {
    const Entries = messages
      .slice(from, from + 10)
      .map(({ body, attributes }, index) => ({ Id: String(index), MessageBody: body, MessageAttributes: attributes }))
    await sqs.sendMessageBatch({ QueueUrl, Entries })
  }
  consuming = consume()
  live = (await deploy('test/deploy/watch-app.ts', moto.endpoint, folder)).live
}, 600_000)

afterAll(async () => {
  isConsuming = false
  await Promise.allSettled([consuming, live?.stop()])
  await moto.stop()
  rmSync(folder, { recursive: true })
})

const groups = async () => Object.fromEntries((await live.operate({})).groups.map((group) => [group.error, group]))

async function replay(request) {
  const { runId } = await live.operate({ action: 'replay', ...request })
  return eventually(async () => {
    const run = await live.operate({ action: 'resume', runId })
    expect([run.state === 'running', run.receipt.waiting], run.summary).toEqual([false, 0])
    return run
  })
}

test('a thousand messages die, and are grouped by type', async () => {
  await eventually(async () => {
    await live.operate({ action: 'tick' })
    expect(await groups()).toMatchObject({
      'NoCause (invoice)': { count: invoices.length },
      'NoCause (refund)': { count: MESSAGES - invoices.length },
    })
  })
}, 600_000)

test('one group is patched, and each arrives once, with its attributes, byte for byte but for the patch', async () => {
  const where = { group: (await groups())['NoCause (invoice)'].id }
  const run = await replay({ where, patch: [{ op: 'replace', path: '/currency', value: 'EUR' }] })

  expect(run).toMatchObject({ state: 'finished', receipt: { sent: invoices.length, deadAgain: 0 } })
  const byBody = (a, b) => (a.body < b.body ? -1 : 1)
  const patched = invoices.map(({ body, attributes }) => ({ body: body.replace('"eur"', '"EUR"'), attributes }))
  expect(handled.sort(byBody)).toMatchObject(patched.sort(byBody))
}, 600_000)

test('a replay of the group that still fails stops, and makes no second letter', async () => {
  const run = await replay({ all: true })

  expect(run).toMatchObject({ state: 'stopped', receipt: { deadAgain: run.taken } })
  expect(run.taken).toBeLessThanOrEqual(20)
  expect((await live.operate({})).consumers).toMatchObject([
    { letters: { open: MESSAGES - invoices.length, sent: invoices.length, replaying: 0 } },
  ])
}, 600_000)
