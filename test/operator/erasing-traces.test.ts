import { LockedError, RejectedError, TransientError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { adam, ERASE, eve, open, tracesIn } from './person.ts'
import { idsUpTo, openShop } from './shop.ts'

const BY_NAME = { ...ERASE, where: { contains: 'eveline' }, reason: 'Request 41' }

describe("a person's blocked messages never run", () => {
  async function blockedBehindTheirLetter() {
    const shop = await open({ fifo: true, whenDead: 'block' })
    shop.fault = ({ id }) => id === 'o-0' && new RejectedError('No')
    const ids = await shop.kill([...idsUpTo(5).map(eve), adam('kept')], { groupId: 'g' })
    return { shop, ids: ids.slice(0, -1) }
  }

  test.each(['subject', 'ids'])('between the pages of an erasure by %s', async (by) => {
    const { shop, ids } = await blockedBehindTheirLetter()
    const request = { ...ERASE, ...(by === 'ids' && { where: undefined, ids }), limit: 2 }
    const counts = []
    let next: string | undefined
    do {
      const page = await shop.ask({ ...request, next })
      counts.push(page.count)
      next = page.next
      await shop.settle()
    } while (next)
    expect(shop.done()).toEqual(['kept'])
    expect(counts.filter(Boolean)).toEqual([2, 2, 1])
  })

  test('if the erasure crashes after its first write', async () => {
    const { shop } = await blockedBehindTheirLetter()
    await shop.ask({})
    await shop.crash(ERASE, 1, 'after', ({ operation }) => operation === 'PutItem')
    await shop.advance('2h')
    await shop.ask(ERASE)
    await shop.settle()
    expect(shop.done()).toEqual(['kept'])
  })
})

describe('a run is erased', () => {
  test.each([
    ['id', (id) => ({ ids: [id], reason: 'Eveline phoned' })],
    ['all', () => ({ all: true, reason: 'Eveline phoned' })],
    ['contains', () => ({ where: { contains: 'eve@example.com' } })],
  ])('if it retried their message by %s, which then failed again', async (_, selection) => {
    const shop = await open()
    shop.fault = () => new LockedError('Locked')
    const id = await shop.orders.send(eve('o-1'))
    await shop.advance('5s')
    expect(await shop.ask({ action: 'retry', ...selection(id) })).toMatchObject({ taken: 1 })
    await shop.advance('5s')
    await shop.ask(ERASE)
    expect(await tracesIn(shop)).toEqual([])
  })

  test('if it names them, although none of their messages is left, and so is the reason for a pause', async () => {
    const shop = await open()
    await shop.ask({ action: 'retry', all: true, reason: 'Eveline phoned' })
    await shop.ask({ action: 'pause', consumer: 'orders', for: '1d', reason: 'Until Eveline has paid' })
    expect(await shop.ask({ ...BY_NAME, dryRun: true })).toMatchObject({ count: 0, mentions: 2 })
    expect(await tracesIn(shop)).toHaveLength(3)
    expect(await shop.ask(BY_NAME)).toMatchObject({ count: 0, mentions: 2, pending: 0 })
    expect(await tracesIn(shop)).toEqual([])
  })

  test('once it has ended, if it names them and is still going', async () => {
    const shop = await open()
    await shop.kill(idsUpTo(3).map(adam))
    shop.mend()
    await shop.ask({ action: 'replay', all: true, reason: 'Eveline phoned', rate: 0.01, waitSeconds: 1 })
    expect(await shop.ask(BY_NAME)).toMatchObject({ count: 0, pending: 1 })
    await shop.advance('2h')
    expect(shop.done()).toHaveLength(3)
    expect(await tracesIn(shop)).toEqual([])
  })

  test('with every run that goes on from it, however many links away', async () => {
    const shop = await open()
    await shop.kill([eve('o-1')])
    let { runId } = await shop.ask({ action: 'replay', where: { contains: 'eve@example.com' } })
    await shop.settle()
    for (const _ of [1, 2, 3]) ({ runId } = await shop.ask({ action: 'replay', restOf: runId }))
    await shop.ask(ERASE)
    expect(await tracesIn(shop)).toEqual([])
  })

  test("with its reason in other people's letters, if that names them", async () => {
    const shop = await open()
    const [, other] = await shop.kill([eve('o-1'), adam('o-2')])
    await shop.ask({ action: 'discard', all: true, reason: 'Eveline phoned' })
    await shop.ask({ action: 'restore', all: true, reason: 'A mistake' })
    await shop.ask(ERASE)
    await shop.ask(BY_NAME)
    expect(await tracesIn(shop)).toEqual([])
    expect((await shop.show(other)).history.slice(1).map(({ reason }) => reason)).toEqual([undefined, 'A mistake'])
  })

  test('and still lists the letters that it took, or says why it cannot list the others', async () => {
    const shop = await open()
    const [, other] = await shop.kill([eve('o-1'), adam('o-2')])
    shop.fault = ({ id }) => id === 'o-1' && new RejectedError('No')
    const { runId: run } = await shop.ask({ action: 'replay', all: true })
    await shop.settle()
    await shop.ask(ERASE)
    expect(await shop.list({ run, outcome: 'resolved' })).toMatchObject([{ id: other }])
    expect(await shop.list({ run })).toHaveLength(2)
    await expect(shop.ask({ action: 'replay', restOf: run })).rejects.toThrow('has been erased')
  })
})

describe('a message that is no letter', () => {
  test('leaves nothing of itself once it has succeeded', async () => {
    const shop = await open()
    shop.fault = () => new LockedError('eve@example.com is locked')
    const id = await shop.orders.send(eve('o-1'))
    await shop.advance('1s')
    await shop.mend().settle()
    expect(await tracesIn(shop)).toEqual([])
    expect(await shop.show(id)).toMatchObject({ status: 'resolved', class: 'locked', error: 'Not kept' })
  })

  test('leaves nothing after the next sweep, if it was parked before it succeeded', async () => {
    const shop = await open()
    shop.fault = () => new TransientError('eve@example.com is busy')
    for (const id of idsUpTo(12)) await shop.orders.send(eve(id))
    await shop.advance('10m')
    await shop.mend().advance('2h')
    expect(shop.done()).toHaveLength(12)
    expect(await tracesIn(shop)).toEqual([])
  })

  test('shows no error or subject that an earlier release kept after its success', async () => {
    const shop = await open()
    shop.fault = () => new LockedError('eve@example.com is locked')
    const id = await shop.orders.send(eve('o-1'))
    await shop.advance('1s')
    const { GetItem, PutItem } = shop.world.dynamodb.operations
    const TableName = shop.orders.settings.table
    const { pk, format, revision, row } = GetItem({ TableName, Key: { pk: { S: `orders#message#${id}` } } }).Item
    const finished = { ...JSON.parse(row.S), verdict: { action: 'finish', status: 'done' } }
    PutItem({ TableName, Item: { pk, format, revision, row: { S: JSON.stringify(finished) } } })
    expect(JSON.stringify(await shop.show(id))).not.toMatch(/eve@|customer-7/)

    await shop.ask({ ...ERASE, where: undefined, ids: [id] })
    await shop.settle()
    expect(await tracesIn(shop)).toEqual([])
  })

  test('is found if the policy discarded it', async () => {
    const shop = await open({ policy: { rejected: { giveUp: 'discard' } } })
    await shop.kill([eve('o-1')])
    expect(await shop.ask(ERASE)).toMatchObject({ count: 1 })
    expect(await tracesIn(shop)).toEqual([])
  })

  test('is found if it was given up while it was held on its queue', async () => {
    const shop = await open({ fifo: true })
    shop.fault = () => new LockedError('eve@example.com is locked')
    await shop.orders.send(eve('o-1'), { groupId: 'g' })
    await shop.advance('5s')
    expect(await shop.ask({ action: 'give-up', all: true })).toMatchObject({ taken: 1 })
    expect(await shop.ask(ERASE)).toMatchObject({ count: 1 })
    await shop.advance('2h')
    expect(await tracesIn(shop)).toEqual([])
  })
})

test.each([1, 3])('a message that killed the process %i times is found by its subject', async (attempts) => {
  const shop = await open({ policy: { crashed: { attempts } } })
  shop.before = () => shop.exit()
  await shop.kill([eve('o-1')])
  expect(await shop.list()).toMatchObject([{ class: 'crashed', subject: 'customer-7' }])
  expect(await shop.ask(ERASE)).toMatchObject({ count: 1 })
  expect(await tracesIn(shop)).toEqual([])
})

test('a write to the archive that lands after the erasure is removed by the sweep', async () => {
  const shop = await openShop()
  const [id] = await shop.kill(['late-writer'])
  await shop.ask({ action: 'erase', ids: [id], reason: 'Asked' })
  // The collector's first try had timed out, and its second was answered.
  await shop.world.send(shop.asked.find(({ operation }) => operation === 'PutObject'))
  await shop.advance('2h')
  expect(await shop.everythingStored()).not.toContain('original.json')
})
