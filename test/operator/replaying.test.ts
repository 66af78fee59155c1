import { describe, expect, test } from 'vitest'
import { idsUpTo, openShop, text } from './shop.ts'

const events = (letter) => letter.history.map(({ event }) => event)

test('a small replay answers at once, and replaying twice has one effect', async () => {
  const shop = await openShop({ key: (event) => event.id })
  const ids = await shop.kill(['o-1'])
  shop.mend()
  const began = shop.now()

  const first = await shop.operate({ action: 'replay', ids, by: 'on-call', reason: 'Product added' })
  const second = await shop.operate({ action: 'replay', ids })
  expect(shop.now()).toBe(began)
  await shop.settle()
  const third = await shop.operate({ action: 'replay', ids })
  await shop.settle()

  expect(first).toMatchObject({ state: 'finished', taken: 1, receipt: { waiting: 1 } })
  expect([second, third].map(({ leftLetters }) => leftLetters[0].reason)).toEqual([
    'It is already replaying.',
    'It is already resolved.',
  ])
  expect(shop.done()).toEqual(['o-1'])
  expect((await shop.operate({ action: 'progress', runId: first.runId })).summary).toBe('Sent 1 letter: 1 resolved.')
  expect((await shop.show(ids[0])).history).toMatchObject([
    { event: 'died' },
    { event: 'replayed', by: 'on-call', reason: 'Product added', runId: first.runId },
    { event: 'resolved', outcome: 'done' },
  ])
})

test('a letter that dies again is open again under its id, and each run keeps its own receipt', async () => {
  const shop = await openShop()
  const [id] = await shop.kill(['o-1'])
  await shop.ask({ action: 'replay', all: true, runId: 'first' })
  await shop.settle()
  expect(await shop.list()).toMatchObject([{ id, replays: 1 }])

  await shop.mend().ask({ action: 'replay', all: true, runId: 'second' })
  await shop.settle()
  expect(events(await shop.show(id))).toEqual(['died', 'replayed', 'died', 'replayed', 'resolved'])
  expect((await shop.ask({ action: 'runs' })).runs).toMatchObject([
    { runId: 'second', receipt: { resolved: 1, deadAgain: 0 } },
    { runId: 'first', receipt: { resolved: 0, deadAgain: 1 } },
  ])
})

describe('a message comes back byte for byte', () => {
  const attributesUpTo = (count) => ({
    ...Object.fromEntries(idsUpTo(count - 2, 'a').map((name) => [name, text(name, 'String.custom')])),
    size: text('12', 'Number'),
    blob: { DataType: 'Binary', BinaryValue: new Uint8Array([0, 255, 7]) },
  })
  const nearlyFull = `{"id":"o-1","filler":"${'é'.repeat((1_048_576 - 124) / 2)}"}`

  test.each([
    ['with 9 attributes', '{ "id": "o-1", "n": 1.10 }', attributesUpTo(9)],
    ['with 10 attributes', '{ "id": "o-1" }', attributesUpTo(10)],
    ['from 100 bytes under the size limit', nearlyFull, {}],
  ])('%s, through two deaths', async (_name, body, attributes) => {
    const shop = await openShop()
    const { fault } = shop
    shop.fault = (event) => Object.assign(fault(event), { stack: 'at frame\n'.repeat(6000) })
    const [id] = await shop.kill([body], { attributes })
    await shop.operate({ action: 'replay', all: true })
    await shop.settle()
    expect(await shop.list()).toMatchObject([{ id, class: 'rejected', replays: 1 }])

    await shop.mend().operate({ action: 'replay', all: true })
    await shop.settle()
    expect(shop.effects.map(({ message }) => message)).toMatchObject([{ id, body, attributes }])
    expect(Object.keys(shop.effects[0].message.attributes)).toHaveLength(Object.keys(attributes).length)
  })
})

describe('FIFO letters', () => {
  test('keep their group and their order, even after one has died twice', async () => {
    const shop = await openShop({ fifo: true })
    const groups = { A: idsUpTo(25, 'A'), B: idsUpTo(3, 'B') }
    const [first] = await shop.kill(groups.A, { groupId: 'A' })
    await shop.kill(groups.B, { groupId: 'B' })
    await shop.ask({ action: 'replay', ids: [first] })
    await shop.settle()

    await shop.mend().ask({ action: 'replay', all: true })
    await shop.settle()
    for (const [group, ids] of Object.entries(groups)) {
      expect(shop.done().filter((id) => id.startsWith(group))).toEqual(ids)
    }
    expect(shop.sent().filter(({ MessageGroupId }) => MessageGroupId === 'B')).toHaveLength(3)
  })

  test('go in their original order however they are named, and wait for a send that failed', async () => {
    const shop = await openShop({ fifo: true })
    const ids = await shop.kill(idsUpTo(5), { groupId: 'A' })
    shop.inject({ kind: 'fail-entry', times: 1, when: ({ operation }) => operation === 'SendMessageBatch' })
    await shop.mend().operate({ action: 'replay', ids: ids.toReversed() })
    await shop.settle()
    expect(shop.done()).toEqual(idsUpTo(5))
  })

  test('are not overtaken by a second run while the first is down', async () => {
    const shop = await openShop({ fifo: true })
    await shop.kill(idsUpTo(15), { groupId: 'A' })
    await new Promise((died) => {
      const dieAtTheSend = ({ operation }, send) => (operation === 'SendMessageBatch' ? new Promise(died) : send())
      shop.mend().ask({ action: 'replay', all: true }, dieAtTheSend)
    })
    await shop.ask({ action: 'replay', all: true })
    await shop.settle()
    expect(shop.done()).toEqual(idsUpTo(15))
  })
})

describe('force', () => {
  test('is needed for a letter that conflicts with a finished key', async () => {
    const shop = (await openShop({ key: (event) => event.id })).mend()
    await shop.kill([{ id: 'o-1', quantity: 1 }])
    const ids = await shop.kill([{ id: 'o-1', quantity: 2 }])
    const sameKey = [{ op: 'replace', path: '/quantity', value: 3 }]
    expect((await shop.ask({ action: 'replay', ids })).leftBecause).toEqual({ 'needs-force': 1 })
    expect((await shop.ask({ action: 'replay', ids, patch: sameKey })).leftBecause).toEqual({ 'needs-force': 1 })

    await shop.ask({ action: 'replay', ids, force: true })
    await shop.settle()
    expect(shop.effects.map(({ event }) => event.quantity)).toEqual([1, 2])
  })

  test("is needed for a letter older than the ledger's memory", async () => {
    const shop = await openShop()
    const ids = await shop.kill(['o-1'])
    await shop.ask({})
    await shop.mend().skipDays(31)

    expect((await shop.show(ids[0])).needsForce).toContain('30 days')
    expect(await shop.ask({ action: 'replay', all: true })).toMatchObject({ taken: 0, left: 1 })
    await shop.ask({ action: 'replay', all: true, force: true })
    await shop.settle()
    expect(shop.done()).toEqual(['o-1'])
  })
})

test('a run says in words what it selected', async () => {
  const shop = await openShop()
  await shop.kill([{ id: 'o-1', quantity: 'two' }])
  const [{ id: group }] = (await shop.ask({})).groups
  const run = await shop.ask({ action: 'replay', where: { group }, patch: [{ op: 'remove', path: '/quantity' }] })
  expect(run.selection).toBe('open letters, consumer orders, class invalid, group quantity, with a patch')
})

describe('a discard', () => {
  test('keeps the letter, and can be undone', async () => {
    const shop = await openShop()
    const ids = await shop.kill(['o-1', 'o-2'])
    await shop.mend().ask({ action: 'discard', ids, reason: 'Test data', by: 'on-call' })
    expect(await shop.list()).toEqual([])
    expect((await shop.ask({ action: 'replay', ids })).leftLetters[0].reason).toContain('Restore it first')
    expect(await shop.show(ids[0])).toMatchObject({ status: 'discarded', body: '{"id":"o-1"}' })

    await shop.ask({ action: 'restore', where: { subject: 'o-1' } })
    await shop.ask({ action: 'replay', all: true })
    await shop.settle()
    expect(shop.done()).toEqual(['o-1'])
    expect(events(await shop.show(ids[0]))).toEqual(['died', 'discarded', 'restored', 'replayed', 'resolved'])
    expect((await shop.show(ids[1])).history[1]).toMatchObject({ reason: 'Test data', by: 'on-call' })
  })

  test('withdraws a replay that is on its way', async () => {
    const shop = await openShop()
    const ids = await shop.kill(['o-1'])
    await shop.mend().ask({ action: 'replay', ids })
    await shop.ask({ action: 'discard', ids, reason: 'Wrong letter' })
    await shop.settle()
    expect(shop.effects).toEqual([])
    expect(await shop.counts()).toEqual({ open: 0, replaying: 0, resolved: 0, discarded: 1 })
  })
})
