import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs'
import { consumer, RejectedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { HOST, hostOf } from '../../lib/aws/host.ts'
import { AwsError } from '../../lib/aws/transport.ts'
import { failing, failingFor, scene, schema, text, watch } from './scene.ts'

/** What "Start DLQ redrive" does: the same body and attributes, under a new id. */
async function redrive(local, { keep = false } = {}) {
  const sqs = new SQSClient({ useQueueUrlAsEndpoint: false })
  const QueueUrl = local.settings.deadLetterQueueUrl
  const [{ Body, MessageAttributes }] = await local.deadLetterQueue()
  if (!keep) {
    const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl }))
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: Messages[0].ReceiptHandle }))
  }
  return () => local.run(Body, { attributes: MessageAttributes })
}

const eventsOf = ({ history }) => history.map(({ event }) => event)

test("SQS's own redrive counts as a replay of the letter, however often it dies", async () => {
  const attributes = { tenant: text('t') }
  const local = await scene({ handle: failing(new RejectedError(), 2) })
  const id = await local.run({ id: 'a' }, { attributes })
  await (await redrive(local))()
  await (await redrive(local))()
  expect(local.statuses()).toEqual(['dead', 'dead', 'done'])
  expect(local.calls.at(-1).message).toEqual({ id, body: '{"id":"a"}', attributes })
  const { letters } = await local.operate({ action: 'list', where: { status: 'any' } })
  expect(letters).toMatchObject([{ id, status: 'resolved', replays: 2 }])
  expect(eventsOf(await local.operate({ action: 'show', id }))).toEqual([
    'died',
    'replayed',
    'died',
    'replayed',
    'resolved',
  ])
})

test('a redriven version keeps its first send time, so a stale event that was sent after it is still kept', async () => {
  const versions = { subject: () => 'order', version: ({ id }) => Number(id) }
  const local = await scene({ handle: failing(new RejectedError(), 1), ...versions })
  await local.run({ id: '9' })
  const sendBack = await redrive(local)
  await local.advance('1m')
  const late = await local.send({ id: '2' }, { delaySeconds: 120 })
  await local.advance('1m')
  await sendBack()
  await local.settle()
  expect(await local.operate({ action: 'show', id: late })).toMatchObject({ status: 'discarded' })
})

test.each([
  ['replay', 2],
  ['discard', 1],
])('a redriven copy does not run after a %s of its letter', async (action, calls) => {
  const local = await scene({ handle: failing(new RejectedError(), 1) })
  const id = await local.run({ id: 'a' })
  const sendBack = await redrive(local, { keep: true })
  await local.operate({ action, ids: [id], reason: 'Seen to' })
  await local.settle()
  await sendBack()
  expect([local.calls.length, local.statuses().at(-1)]).toEqual([calls, 'duplicate'])
})

test('a replay whose message has expired from the archive ends at once', async () => {
  const handler = consumer({ schema, handle: failingFor('a', new RejectedError()) })
  const withoutArchive = (event, context) => {
    const host = hostOf(context)
    const send = (request) =>
      request.operation === 'GetObject'
        ? Promise.reject(new AwsError(request, 'NoSuchKey', 'Gone', 404))
        : host.send(request)
    return handler(event, { ...context, [HOST]: { ...host, send } })
  }
  const local = await watch(withoutArchive, { fifo: true })
  const id = await local.run({ id: 'a' }, { groupId: 'g' })
  await local.operate({ action: 'replay', ids: [id] })
  await local.settle()
  expect([local.statuses(), local.depths().workQueue]).toEqual([['dead', 'dead'], 0])
  expect(await local.operate({ action: 'show', id })).toMatchObject({
    status: 'open',
    cause: { error: { name: 'Expired' } },
  })
})
