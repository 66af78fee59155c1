import { LockedError, TransientError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { replayCarrier } from '../../lib/message/carrier.ts'
import { probeBody } from '../../lib/message/probe.ts'
import { exhaustReceives, idsUpTo, openShop, text } from './shop.ts'

const toDeadLetterQueue = ({ world, orders }, MessageBody, MessageAttributes?) =>
  world.sqs.operations.SendMessage({ QueueUrl: orders.settings.deadLetterQueueUrl, MessageBody, MessageAttributes })
    .MessageId

describe('a death that reaches the DLQ', () => {
  test('twice is one letter, even after that letter is resolved', async () => {
    const shop = await openShop()
    const [id] = await shop.kill(['o-1'])
    const [copy] = await shop.orders.deadLetterQueue()
    toDeadLetterQueue(shop, copy.Body, copy.MessageAttributes)
    expect(await shop.list()).toMatchObject([{ id }])

    await shop.mend().ask({ action: 'replay', all: true })
    await shop.settle()
    toDeadLetterQueue(shop, copy.Body, copy.MessageAttributes)
    expect(await shop.list({ status: 'any' })).toMatchObject([{ id, status: 'resolved' }])
    expect(shop.orders.depths().deadLetterQueue).toBe(0)
  })

  test.each(['s3', 'dynamodb'])('stays there while %s refuses writes', async (service) => {
    const shop = await openShop()
    await shop.kill(['o-1'])
    const heal = shop.inject({ kind: 'deny', when: (each) => each.service === service && /^Put/.test(each.operation) })
    const { intake } = await shop.operate({})
    expect(intake).toEqual({ collected: 0, left: 1, problems: [expect.stringContaining(`orders: ${service} Put`)] })
    await shop.advance('1m')
    await expect(shop.operate({ action: 'sweep' })).rejects.toThrow('The sweep did not finish')

    heal()
    await shop.advance('1m')
    expect(await shop.list()).toHaveLength(1)
  })

  test('is left for later, and said to be, when the DLQ is too deep for one answer', async () => {
    const shop = await openShop()
    await shop.kill(idsUpTo(120))
    const slow = async ({ operation }, send) => {
      if (operation === 'DeleteMessageBatch') await shop.advance('11s')
      return send()
    }
    const { intake, summary } = await shop.ask({}, slow)
    expect(intake).toMatchObject({ collected: 10, left: 110 })
    expect(summary).toContain('ask again')
    expect(await shop.counts()).toMatchObject({ open: 120 })
  })
})

describe('something that only claims to be a letter', () => {
  test('is kept under its own id, and leaves the real one alone', async () => {
    const shop = await openShop()
    const [id] = await shop.kill(['o-1'])
    const [real] = await shop.orders.deadLetterQueue()
    await shop.ask({})
    const strangers = [
      toDeadLetterQueue(shop, '{"id":"other"}', real.MessageAttributes),
      toDeadLetterQueue(shop, replayCarrier(id, 7)),
      toDeadLetterQueue(shop, 'plain text'),
    ]
    const letters = await shop.list({ class: 'unknown' })
    expect(letters.map((letter) => letter.id).sort()).toEqual(strangers.toSorted())
    expect((await shop.show(strangers[0])).body).toBe('{"id":"other"}')
    expect(await shop.show(id)).toMatchObject({ body: '{"id":"o-1"}', history: [{ event: 'died' }] })
  })
})

describe('what SQS moves by itself', () => {
  test('is archived by the sweep before it expires, however old it is', async () => {
    const shop = await openShop()
    const id = await shop.orders.send({ id: 'o-1' }, { attributes: { tenant: text('a') } })
    exhaustReceives(shop)
    // In the DLQ it keeps its time of sending, so this leaves it two hours from its end.
    await shop.skipDays(13.9)

    await shop.advance('3h')
    expect((await shop.show(id)).cause).toMatchObject({ why: 'moved-by-sqs', error: { name: 'MovedBySqs' } })
    await shop.mend().ask({ action: 'replay', ids: [id] })
    await shop.settle()
    expect(shop.effects).toMatchObject([{ message: { id, attributes: { tenant: text('a') } } }])
  })

  test('keeps its FIFO order, whether or not the consumer had seen each message', async () => {
    const shop = await openShop({ fifo: true })
    for (const id of idsUpTo(5, 'earlier')) await shop.orders.send({ id }, { groupId: 'other' })
    await shop.mend().settle()
    shop.fault = () => new LockedError('The row is locked')
    let ReceiptHandle: string | undefined
    shop.on(({ records }) => {
      ReceiptHandle ??= records?.[0].receiptHandle
    })
    await shop.orders.send({ id: 'o-0' }, { groupId: 'A' })
    await shop.advance('1s')
    await shop.orders.send({ id: 'o-1' }, { groupId: 'A' })
    const { queueUrl: QueueUrl } = shop.orders.settings
    shop.world.sqs.operations.ChangeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 })
    exhaustReceives(shop)

    await shop.mend().ask({ action: 'replay', all: true })
    await shop.settle()
    expect(shop.done().slice(5)).toEqual(['o-0', 'o-1'])
  })

  test('keeps its last failure when it was a retry', async () => {
    const shop = await openShop()
    shop.fault = () => new LockedError('The row is locked')
    const id = await shop.orders.send({ id: 'o-1' })
    await shop.advance('1s')
    const [{ input }] = shop.orders.schedules()
    await shop.orders.send(input)
    exhaustReceives(shop)

    expect(await shop.show(id)).toMatchObject({ body: '{"id":"o-1"}', cause: { class: 'locked', why: 'moved-by-sqs' } })
    await shop.mend().settle()
    expect(shop.effects, 'the copy in Scheduler must not run').toEqual([])
    expect(await shop.list()).toHaveLength(1)
  })

  test('opens its letter again when it was a redrive, whose cause attribute is that of the death before', async () => {
    const shop = await openShop()
    const [id] = await shop.kill(['o-1'])
    const [copy] = await shop.orders.deadLetterQueue()
    shop.fault = () => new TransientError('Try again')
    let ReceiptHandle: string | undefined
    shop.on(({ records }) => {
      ReceiptHandle ??= records?.[0].receiptHandle
    })
    await shop.orders.send(copy.Body, { attributes: copy.MessageAttributes })
    await shop.advance('1ms')
    const { queueUrl: QueueUrl } = shop.orders.settings
    shop.world.sqs.operations.ChangeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 })
    exhaustReceives(shop)
    expect(await shop.show(id)).toMatchObject({ status: 'open', cause: { why: 'moved-by-sqs', generation: 1 } })
  })

  test('opens its letter again when it was a replay, but not once that letter is resolved', async () => {
    const shop = await openShop()
    const [id] = await shop.kill(['o-1'])
    await shop.mend().ask({ action: 'replay', all: true })
    exhaustReceives(shop)
    expect(await shop.show(id)).toMatchObject({ status: 'open', cause: { why: 'moved-by-sqs', generation: 1 } })

    await shop.ask({ action: 'replay', all: true })
    await shop.settle()
    await shop.orders.send(replayCarrier(id, 2))
    exhaustReceives(shop)
    expect(await shop.list({ status: 'any' })).toMatchObject([{ id, status: 'resolved' }])
  })
})

test('a retry that Scheduler could not deliver is unwrapped', async () => {
  const shop = await openShop()
  shop.fault = () => new LockedError('The row is locked')
  const id = await shop.orders.send({ id: 'o-1' })
  await shop.advance('1s')
  const request = { MessageBody: shop.orders.schedules()[0].input, QueueUrl: shop.orders.settings.queueUrl }
  toDeadLetterQueue(shop, JSON.stringify(request), { SCHEDULE_ARN: text('arn'), ERROR_CODE: text('AccessDenied') })
  expect(await shop.show(id)).toMatchObject({ body: '{"id":"o-1"}', cause: { why: 'moved-by-scheduler' } })
})

test('a probe is an ordinary letter', async () => {
  const shop = await openShop()
  await shop.kill([probeBody('p1')])
  const run = await shop.ask({ action: 'replay', where: { subject: 'p1' } })
  await shop.settle()
  expect((await shop.ask({ action: 'progress', runId: run.runId })).receipt.resolved).toBe(1)
})

describe('the sweep', () => {
  test('publishes the count and age of unsettled letters until someone acts', async () => {
    const shop = await openShop()
    const latest = (name) => shop.logs().findLast(({ line }) => name in line).line[name]
    await shop.kill(['o-1', 'o-2'])
    await shop.advance('2h')
    expect(['UnsettledLetters', 'OldestLetterAge', 'Sweeps'].map(latest)).toEqual([2, 7200, 1])

    await shop.ask({ action: 'discard', all: true, reason: 'test data' })
    await shop.advance('1h')
    expect(['UnsettledLetters', 'OldestLetterAge'].map(latest)).toEqual([0, 0])
  })

  test('reopens a replay that never arrived, but not one that is waiting for its retry', async () => {
    const shop = await openShop({ policy: { locked: { wait: '5h' } } })
    const [lost, waiting] = await shop.kill(['o-1', 'o-2'])
    shop.fault = () => new LockedError('The row is locked')
    await shop.ask({ action: 'replay', ids: [waiting] })
    const swallow = ({ operation }, send) => (operation === 'SendMessageBatch' ? { Successful: [{ Id: '0' }] } : send())
    await shop.ask({ action: 'replay', ids: [lost] }, swallow)
    await shop.advance('2h')

    expect((await shop.show(lost)).history.map(({ event }) => event)).toEqual(['died', 'replayed', 'reopened'])
    expect(await shop.counts()).toMatchObject({ open: 1, replaying: 1 })
  })
})
