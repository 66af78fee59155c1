import { SetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs'
import { LockedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { readCarrier } from '../../lib/message/carrier.ts'
import { failing, scene } from './scene.ts'

const lockedOnce = (options = {}) => scene({ handle: failing(new LockedError(), 1) }, { keepInputs: true, ...options })
const scheduleIn = (local) => local.requests().find(({ operation }) => operation === 'CreateSchedule').input

test("a standard queue's group id goes in Scheduler's SendMessage request, and in the carrier", async () => {
  const local = await lockedOnce()
  await local.run({ id: 'a' }, { groupId: 'tenant' })
  const { Arn, SqsParameters, Input } = scheduleIn(local).Target
  const { MessageGroupId, MessageBody } = JSON.parse(Input)
  expect([Arn, SqsParameters]).toEqual(['arn:aws:scheduler:::aws-sdk:sqs:sendMessage', undefined])
  expect([MessageGroupId, readCarrier(MessageBody).message.groupId]).toEqual(['tenant', 'tenant'])
  expect(local.statuses()).toEqual(['scheduled', 'done'])
})

test.each([
  [2000, 'held'],
  [1500, 'scheduled'],
])('on a queue that takes 2,048 bytes, the retry of a message of %i is %s', async (bytes, status) => {
  const local = await lockedOnce()
  const sqs = new SQSClient({ endpoint: local.endpoint, useQueueUrlAsEndpoint: false })
  const Attributes = { MaximumMessageSize: '2048' }
  await sqs.send(new SetQueueAttributesCommand({ QueueUrl: local.settings.queueUrl, Attributes }))
  await local.run({ id: 'a', padding: 'x'.repeat(bytes) })
  expect(local.statuses()).toEqual([status, 'done'])
})

test("a scheduled retry is kept under the consumer's key", async () => {
  const key = 'arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab'
  const local = await lockedOnce({ env: { REPRIEVE_SCHEDULE_KEY: key } })
  await local.run({ id: 'a' })
  expect(scheduleIn(local).KmsKeyArn).toBe(key)
})
