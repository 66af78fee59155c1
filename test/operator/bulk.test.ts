import { LockedError, RejectedError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { idsUpTo, openShop } from './shop.ts'

const ALL = { action: 'replay', all: true, runId: 'run' }
const progress = (shop) => shop.ask({ action: 'progress', runId: 'run' })
const sentOnceEach = (shop) =>
  expect(new Set(shop.sent().map(({ MessageBody }) => MessageBody)).size).toBe(shop.sent().length)

async function shopWith(count, options?) {
  const shop = await openShop(options)
  await shop.kill(idsUpTo(count))
  return shop
}

test('a bulk replay ramps up on real outcomes, and does not wait after its last wave', async () => {
  const shop = (await shopWith(150)).mend()
  const run = await shop.ask(ALL)
  await shop.settle()

  const times = [...new Set(shop.effects.map(({ at }) => at))]
  expect(times.map((time) => shop.effects.filter(({ at }) => at === time).length)).toEqual([10, 30, 90, 20])
  expect(run).toMatchObject({ state: 'finished', total: 150, taken: 150, receipt: { resolved: 130, waiting: 20 } })
  expect((await progress(shop)).receipt).toEqual({ resolved: 150, skipped: 0, deadAgain: 0, waiting: 0 })
  expect(await shop.counts()).toMatchObject({ open: 0, resolved: 150 })
})

describe('a bulk replay stops itself', () => {
  test.each([
    ['dead again', new RejectedError('No such product')],
    ['only being retried', new LockedError('The row is locked')],
  ])('when its letters are %s', async (_name, error) => {
    const shop = await shopWith(60)
    shop.fault = () => error
    const run = await shop.ask(ALL)
    await shop.advance('5m')

    expect(run.state).toBe('stopped')
    expect(run.stoppedBecause).toContain(`orders is still failing: 10 of its last 10`)
    expect(run.stoppedBecause).toContain(error.message)
    expect(await progress(shop)).toMatchObject({ taken: 10, total: 60 })
  })

  test('when one consumer is broken, however well another is doing', async () => {
    const shop = await shopWith(60, { others: ['stock'] })
    await shop.advance('1s')
    await shop.kill(idsUpTo(60, 's'), {}, shop.consumers.stock)
    shop.fault = (_event, name) => name === 'stock' && new RejectedError('No such shelf')
    expect(await shop.ask(ALL)).toMatchObject({ state: 'stopped', taken: 70 })
  })

  test('when nothing is heard of its letters for half an hour', async () => {
    const shop = await shopWith(30)
    const { queueUrl: QueueUrl } = shop.orders.settings
    const lose = async ({ operation }, send) => {
      const answer = await send()
      if (operation === 'SendMessageBatch') shop.world.sqs.operations.PurgeQueue({ QueueUrl })
      return answer
    }
    expect(await shop.ask(ALL, lose)).toMatchObject({ state: 'running', taken: 10 })
    await shop.settle()
    expect(await progress(shop)).toMatchObject({
      state: 'stopped',
      taken: 10,
      stoppedBecause: expect.stringMatching(/30m/),
    })
  })

  test('when the work queue keeps refusing, and opens again what it could not send', async () => {
    const shop = await shopWith(3)
    shop.inject({ kind: 'deny', when: ({ operation }) => operation === 'SendMessageBatch' })
    expect(await shop.operate(ALL)).toMatchObject({
      state: 'running',
      trouble: expect.stringMatching(/SendMessageBatch/),
    })
    await shop.settle()
    expect((await progress(shop)).state).toBe('stopped')
    expect(await shop.counts()).toMatchObject({ open: 3, replaying: 0 })
  })

  test('but not for a few failures, nor when told to tolerate them', async () => {
    const shop = await shopWith(60)
    shop.fault = ({ id }) => /^o-\d$/.test(id) && id < 'o-4' && new RejectedError('No such product')
    expect(await shop.ask(ALL)).toMatchObject({ state: 'finished', taken: 60 })
    await shop.settle()
    shop.fault = () => new RejectedError('No such product')
    await shop.kill(idsUpTo(26, 'p'))
    expect(await shop.ask({ action: 'replay', all: true, tolerance: 1 })).toMatchObject({
      state: 'finished',
      taken: 30,
    })
  })
})

test('a replay keeps its rate, answers within 20 seconds, and goes on by itself', async () => {
  const shop = (await shopWith(60)).mend()
  const began = shop.now()
  const run = await shop.ask({ ...ALL, rate: 2 })
  expect(shop.now() - began).toBeLessThanOrEqual(21_000)
  expect(run.state).toBe('running')
  expect((await shop.ask({})).runs).toMatchObject([{ runId: 'run' }])

  await shop.settle()
  expect(shop.done().sort()).toEqual(idsUpTo(60).sort())
  const gaps = shop.effects.slice(2).map(({ at }, index) => at - shop.effects[index].at)
  expect(Math.min(...gaps)).toBe(1000)
})

test('a replay works without Scheduler, and the sweep then wakes it', async () => {
  const shop = (await shopWith(30)).mend()
  const heal = shop.inject({ kind: 'deny', when: ({ service }) => service === 'scheduler' })
  expect(await shop.operate({ ...ALL, waitSeconds: 0 })).toMatchObject({
    taken: 10,
    trouble: expect.stringMatching(/wake/),
  })
  heal()
  await shop.advance('65m')
  expect(shop.effects).toHaveLength(30)
})

test('a FIFO replay does not wait for the sweep behind a run that has lost its schedule', async () => {
  const shop = await openShop({ fifo: true })
  const [first, second] = await shop.kill(['o-1', 'o-2'], { groupId: 'A' })
  await shop.ask({ action: 'count' })
  shop.mend()
  const isSend = ({ operation }) => operation.startsWith('SendMessage')
  const heal = shop.inject({ kind: 'deny', when: (request) => request.service === 'scheduler' || isSend(request) })
  expect(await shop.operate({ action: 'replay', ids: [first] })).toMatchObject({ state: 'running' })
  heal()
  await shop.operate({ action: 'replay', ids: [second], waitSeconds: 0 })
  await shop.advance('10m')
  expect(shop.done()).toEqual(['o-1', 'o-2'])
})

test('a replay that DynamoDB interrupts says that it will go on, and does', async () => {
  const shop = (await shopWith(3)).mend()
  let down = false
  const heal = shop.inject({
    kind: 'fail',
    when({ service, operation }) {
      down ||= operation === 'SendMessageBatch'
      return down && service === 'dynamodb'
    },
  })
  await expect(shop.operate(ALL)).rejects.toThrow('Run "run" was interrupted, and will go on by itself.')
  heal()
  await shop.settle()
  expect(await progress(shop)).toMatchObject({ state: 'finished', receipt: { resolved: 3 } })
  expect(shop.effects).toHaveLength(3)
})

describe('a cancelled replay sends no more', () => {
  test('when it is resting', async () => {
    const shop = (await shopWith(30)).mend()
    await shop.ask({ ...ALL, waitSeconds: 0 })
    const run = await shop.ask({ action: 'cancel', runId: 'run', by: 'on-call' })
    await shop.settle()
    expect(run).toMatchObject({ state: 'cancelled', stoppedBecause: 'Cancelled by on-call.' })
    expect(await shop.counts()).toMatchObject({ open: 20, resolved: 10 })
  })

  test('when another invocation is at work on it', async () => {
    const shop = (await shopWith(30)).mend()
    const cancelMidway = async ({ operation }, send) => {
      if (operation === 'SendMessageBatch') await shop.ask({ action: 'cancel', runId: 'run' })
      return send()
    }
    expect(await shop.ask(ALL, cancelMidway)).toMatchObject({ state: 'cancelled', taken: 10 })
  })
})

test('two operators at once send each letter once', async () => {
  const shop = (await shopWith(80)).mend()
  const runs = await Promise.all([shop.ask(ALL), shop.ask({ action: 'replay', where: { class: 'rejected' } })])
  await shop.settle()
  expect(runs[0].taken + runs[1].taken).toBe(80)
  expect(shop.sent()).toHaveLength(80)
  sentOnceEach(shop)
})

test('a repeated request continues its run, and its id cannot be used for another', async () => {
  const shop = await shopWith(3)
  await shop.ask(ALL)
  await shop.settle()
  expect(await shop.ask({ ...ALL, waitSeconds: 1 })).toMatchObject({ taken: 3, receipt: { deadAgain: 3 } })
  expect(shop.sent()).toHaveLength(3)
  await expect(shop.ask({ ...ALL, force: true })).rejects.toThrow('started by a different request')
})

test('"all" leaves out what has died since the call began, or since the count that was confirmed', async () => {
  const shop = await shopWith(15)
  const { asOf } = await shop.ask({ action: 'count' })
  await shop.advance('1s')
  await shop.kill(['since-the-count'])
  shop.fault = ({ id }) => id.startsWith('since') && new RejectedError('No')
  expect(await shop.ask({ action: 'discard', where: { text: 'since' }, asOf, reason: 'x' })).toMatchObject({ taken: 0 })

  await shop.ask({ ...ALL, waitSeconds: 0 })
  await shop.advance('1s')
  await shop.orders.send({ id: 'since-the-call' })
  await shop.advance('1s')
  await shop.ask({})
  await shop.settle()
  expect(await progress(shop)).toMatchObject({ state: 'finished', taken: 16 })
})
