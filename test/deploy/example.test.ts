import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DynamoDB } from '@aws-sdk/client-dynamodb'
import { S3 } from '@aws-sdk/client-s3'
import { SQS } from '@aws-sdk/client-sqs'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { deploy, run } from './cdk.ts'
import { startMoto } from './moto-server.ts'

const folder = mkdtempSync(join(tmpdir(), 'reprieve-deploy-'))
const eventually = (check) => vi.waitFor(check, { timeout: 150_000, interval: 1000 })

const moto = await startMoto()
const { endpoint } = moto
const sqs = new SQS({ endpoint, useQueueUrlAsEndpoint: false })
const dynamodb = new DynamoDB({ endpoint })
const stack = { outputs: undefined, live: undefined }

beforeAll(async () => {
  Object.assign(stack, await deploy('test/deploy/app.ts', endpoint, folder))
})

afterAll(async () => {
  await stack.live?.stop()
  await moto.stop()
  rmSync(folder, { recursive: true })
})

/** Carries out the command that the stack's output gives for that step. The SDK stands in for the AWS CLI. */
async function step(number, ...more) {
  const [, command] = Object.entries(stack.outputs).find(([name]) => name.startsWith(`Step${number}`))
  const words = command.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ''))
  const flag = (name) => words[words.indexOf(name) + 1]
  if (command.startsWith('aws sqs send-message')) {
    return sqs.sendMessage({ QueueUrl: flag('--queue-url'), MessageBody: flag('--message-body') })
  }
  if (command.startsWith('aws dynamodb put-item')) {
    return dynamodb.putItem({ TableName: flag('--table-name'), Item: JSON.parse(flag('--item')) })
  }
  return (await run(words[0], [...words.slice(1), ...more], stack.live.env)).stdout
}

const orders = () => stack.live.variablesOf('orders')
const operate = (request) => stack.live.operate(request)
const itemOf = async (TableName, key, S) => (await dynamodb.getItem({ TableName, Key: { [key]: { S } } })).Item
const storedOrder = (orderId) => itemOf(orders().ORDERS_TABLE, 'orderId', orderId)
const letterAbout = async (subject) => (await operate({ action: 'list', where: { subject, status: 'any' } })).letters[0]

test.concurrent('a contract under review waits in Scheduler, and is activated when the schedule fires', async () => {
  const variables = stack.live.variablesOf('contract-activation')
  const status = async () => (await itemOf(variables.CONTRACTS_TABLE, 'contractId', 'contract-1')).status.S
  const sentAt = Date.now()
  await step(4)
  await step(5)
  await eventually(() => expect(stack.live.logs.join('\n')).toMatch(/"class":"locked"/))
  await step(6)

  await eventually(async () => expect(await status()).toBe('active'))
  expect(Date.now() - sentAt).toBeGreaterThanOrEqual(60_000)
  expect(stack.live.fired.filter(({ GroupName }) => GroupName === variables.REPRIEVE_SCHEDULE_GROUP)).toMatchObject([
    { Target: { Arn: variables.REPRIEVE_QUEUE_ARN, RoleArn: variables.REPRIEVE_SCHEDULER_ROLE } },
  ])
})

test.concurrent('a malformed order and then a poison one die, are fixed and are replayed', async () => {
  await step(1)
  await eventually(async () => expect(await step(2)).toMatch(/invalid.*totalCents/))
  await step(3, '--yes')
  expect(await storedOrder('order-1001')).toMatchObject({ totalCents: { N: '4200' } })

  const MessageBody = JSON.stringify({ orderId: 'order-poison', totalCents: 7 })
  const { MessageId: id } = await sqs.sendMessage({ QueueUrl: orders().REPRIEVE_QUEUE_URL, MessageBody })
  await eventually(async () =>
    expect(await letterAbout('order-poison')).toMatchObject({ id, class: 'unknown', attempts: 3 }),
  )
  expect(await operate({ action: 'show', id })).toMatchObject({
    body: MessageBody,
    consumerVersion: orders().REPRIEVE_CONSUMER_VERSION,
    cause: { error: { stack: expect.stringContaining('at handle') } },
  })

  await operate({ action: 'replay', ids: [id], body: JSON.stringify({ orderId: 'order-1002', totalCents: 7 }) })
  await eventually(async () => expect(await operate({ action: 'show', id })).toMatchObject({ status: 'resolved' }))
  expect(await storedOrder('order-1002')).toMatchObject({ totalCents: { N: '7' } })

  const archived = await new S3({ endpoint, forcePathStyle: true }).listObjectsV2({ Bucket: orders().REPRIEVE_ARCHIVE })
  expect(archived.Contents.map(({ Key }) => Key)).toContain(`letters/orders/${id}/original.json`)
})

test('afterwards the sweep finds nothing, and every queue is empty', async () => {
  expect(await operate({ action: 'sweep' })).toMatchObject({ intake: { collected: 0, left: 0, problems: [] } })
  expect((await operate({})).groups).toEqual([])
  const { QueueUrls } = await sqs.listQueues()
  expect(QueueUrls).toHaveLength(4)
  for (const QueueUrl of QueueUrls) {
    const AttributeNames = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible']
    const depths = async () => Object.values((await sqs.getQueueAttributes({ QueueUrl, AttributeNames })).Attributes)
    await eventually(async () => expect(await depths()).toEqual(['0', '0']))
  }
})
