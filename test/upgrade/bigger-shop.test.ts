// Today's code carries on from what only 0.2.0 could store. record-bigger.ts wrote the fixture, at commit 2a745d8.
import { describe, expect, onTestFinished, test } from 'vitest'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { MINUTE, TICK_REQUEST } from '../../lib/settings.ts'
import stored from './0.2.0/bigger-stored.json' with { type: 'json' }
import { everythingIn, restore } from './account.ts'
import { BLOCKED, biggerShop, HELD, PARKED } from './bigger-shop.ts'
import { event } from './shop.ts'

const { ids } = stored
const ATTRIBUTES = { tenant: { DataType: 'String', StringValue: 'acme' } }

/** The account in the middle of two incidents and a pause, with today's functions, and the fault over. */
async function upgraded() {
  const { consumers, watched, handled } = biggerShop({ isBroken: false })
  const account = await startCloudAndWorld({ consumers, watched, startAt: stored.now })
  const { cloud } = account
  onTestFinished(cloud.stop)
  await restore(account, stored)
  return {
    cloud,
    handled,
    ran: (names) => handled.map(({ id }) => id).filter((id) => names.includes(id)),
    show: (name) => cloud.operate({ action: 'show', id: ids[name] }),
    statusOf: async (name) => (await cloud.operate({})).consumers.find((each) => each.name === name),
    everythingStored: () => everythingIn(account),
    /** The kit ticks only for an incident that it has seen open, so this does as AWS would. */
    async pass(minutes) {
      for (let minute = 0; minute < minutes; minute++) {
        await cloud.operate(TICK_REQUEST)
        await cloud.advance('1m')
      }
    },
  }
}

describe('an open incident', () => {
  test('is shown with its messages, and each parked one opens whole', async () => {
    const { cloud, show } = await upgraded()
    const { incidents, allClear } = await cloud.operate({})
    expect(allClear).toBe(false)
    expect(Object.fromEntries(incidents.map(({ consumer, waiting }) => [consumer, waiting]))).toEqual({
      shipments: PARKED.length,
      devices: HELD.length,
    })
    for (const name of PARKED) {
      expect(await show(name)).toMatchObject({
        status: 'retrying',
        retry: { state: name === PARKED[0] ? 'released' : 'parked' },
        body: JSON.stringify(event(name, { fails: 'down' })),
        attributes: ATTRIBUTES,
        cause: { class: 'transient', error: { code: 'ECONNREFUSED' } },
      })
    }
  })

  test('a release that was on the work queue runs under its own id, with its attributes', async () => {
    const { cloud, handled } = await upgraded()
    await cloud.advance('1s')
    expect(handled).toMatchObject([{ id: PARKED[0], message: { id: ids[PARKED[0]], attributes: ATTRIBUTES } }])
  })

  test('ends by itself: each message runs once, a FIFO group in order, and no copy is left', async () => {
    const { cloud, pass, ran, everythingStored } = await upgraded()
    await pass(5)
    expect(ran([...PARKED, ...HELD]).sort()).toEqual([...PARKED, ...HELD].sort())
    expect(ran([HELD[0], 'behind-held'])).toEqual([HELD[0], 'behind-held'])
    expect(await cloud.operate({})).toMatchObject({ incidents: [], runs: [] })
    await cloud.advance('3h')
    expect((await everythingStored()).filter((line) => line.startsWith('["letters/shipments/'))).toEqual([])
  })

  test('a parked message can be given up, and then replayed', async () => {
    const { cloud, show, ran } = await upgraded()
    const name = PARKED[1]
    await cloud.operate({ action: 'give-up', ids: [ids[name]] })
    expect(await show(name)).toMatchObject({ status: 'open', attributes: ATTRIBUTES })
    await cloud.operate({ action: 'replay', ids: [ids[name]] })
    await cloud.advance('1m')
    expect([ran([name]), (await show(name)).status]).toEqual([[name], 'resolved'])
  })
})

describe('a blocked FIFO group', () => {
  test('shows what waits, and for which letter', async () => {
    const { show, statusOf } = await upgraded()
    expect(await show('head')).toMatchObject({ status: 'open', blocking: BLOCKED.length })
    expect(await statusOf('accounts')).toMatchObject({ blocked: BLOCKED.length })
    for (const name of BLOCKED) {
      const body = JSON.stringify(event(name))
      expect(await show(name)).toMatchObject({ status: 'blocked', blockedBy: ids.head, body, attributes: ATTRIBUTES })
    }
  })

  test.each([
    ['replay', {}, ['head']],
    ['discard', { reason: 'A test' }, []],
  ])('holds a new message too, and runs in order after a %s of its letter', async (action, fields, first) => {
    const { cloud, pass, ran, statusOf } = await upgraded()
    const group = ['head', ...BLOCKED, 'newer']
    await cloud.consumers.accounts.send(event('newer'), { groupId: 'account-1' })
    await pass(1)
    expect(ran(group)).toEqual([])

    await cloud.operate({ action, ids: [ids.head], ...fields })
    await pass(2)
    expect(ran(group)).toEqual([...first, ...BLOCKED, 'newer'])
    expect(await statusOf('accounts')).toMatchObject({ blocked: 0 })
  })
})

describe('a watched queue', () => {
  test('keeps its open and sent letters, with their fixes and receipts', async () => {
    const { cloud, show } = await upgraded()
    const body = JSON.stringify(event('watched-open', { fails: 'bug' }))
    expect(await show('watched-open')).toMatchObject({ status: 'open', body, attributes: ATTRIBUTES })
    expect(await show('watched-sent')).toMatchObject({
      status: 'sent',
      editedBody: JSON.stringify(event('watched-sent')),
    })
    const run = await cloud.operate({ action: 'progress', runId: 'sent' })
    expect(run).toMatchObject({ state: 'finished', receipt: { sent: 1 } })
  })

  test('replays an open letter once, with its attributes, and never resends a sent one', async () => {
    const { cloud, pass, handled } = await upgraded()
    await cloud.operate({ action: 'replay', ids: [ids['watched-open']] })
    await pass(3)
    expect(handled.filter(({ id }) => id.startsWith('watched'))).toMatchObject([
      { id: 'watched-open', messageAttributes: { tenant: { stringValue: 'acme' } } },
    ])
  })

  test('a replay that was under way and dies again reopens its letter, and makes no second one', async () => {
    const { cloud, pass, show } = await upgraded()
    await pass(5)
    expect(await show('watched-returning')).toMatchObject({ status: 'open', replays: 1 })
    expect((await cloud.operate({ action: 'count', where: { consumer: 'billing', status: 'any' } })).count).toBe(3)
    expect((await cloud.operate({ action: 'progress', runId: 'returning' })).receipt).toMatchObject({ deadAgain: 1 })
  })
})

describe('erasure', () => {
  test('an erased letter stays erased, with its reason, and is never run', async () => {
    const { cloud, pass, show, ran } = await upgraded()
    await cloud.operate({ action: 'replay', all: true, waitSeconds: 0 })
    await pass(2)
    const letter = await show('erased')
    expect(letter).toMatchObject({ erased: true, body: '' })
    expect(letter.history.at(-1)).toMatchObject({ event: 'erased', reason: 'Request 40' })
    expect(ran(['erased', 'head'])).toEqual(['head'])
  })

  test.each([PARKED[1], BLOCKED[1], 'watched-open', 'watched-sent'])(
    'reaches %s by its subject, and it does not run',
    async (name) => {
      const { cloud, pass, ran, everythingStored } = await upgraded()
      const subject = `about-${name}`
      const traces = async () =>
        (await everythingStored()).filter((line) => line.includes(subject) && !line.includes('#subject#'))
      expect(await traces()).not.toEqual([])

      expect(await cloud.operate({ action: 'erase', where: { subject }, reason: 'Request 41' })).toMatchObject({
        count: 1,
      })
      await cloud.operate({ action: 'replay', ids: [ids.head] })
      await pass(5)
      expect([await traces(), ran([name])]).toEqual([[], []])
    },
  )
})

describe('a pause', () => {
  test('lasts until its end, and then its message runs', async () => {
    const { cloud, statusOf, ran } = await upgraded()
    const { paused } = await statusOf('refunds')
    expect(paused).toMatchObject({ reason: 'A migration', until: new Date(stored.now + 115 * MINUTE).toISOString() })
    await cloud.advance('114m')
    expect(ran(['paused'])).toEqual([])
    await cloud.advance('3m')
    expect(ran(['paused'])).toEqual(['paused'])
    expect((await statusOf('refunds')).paused).toBeUndefined()
  })

  test('can be ended early', async () => {
    const { cloud, pass, ran } = await upgraded()
    await cloud.advance('1m')
    await cloud.operate({ action: 'unpause', consumer: 'refunds' })
    await pass(1)
    expect(ran(['paused'])).toEqual(['paused'])
  })
})

test('the DynamoDB inbox keeps its finished keys and versions', async () => {
  const { cloud, ran } = await upgraded()
  const { payments } = cloud.consumers
  const paid = event('paid', { version: 5 })
  const outcomes = []
  for (const changes of [{}, { version: 6 }, { id: 'older', version: 4 }, { id: 'newer', version: 6 }]) {
    const id = await payments.send({ ...paid, ...changes })
    await cloud.advance('1s')
    outcomes.push(payments.logs().findLast(({ line }) => line.messageId === id && line.status).line)
  }
  expect(outcomes.slice(0, 2)).toMatchObject([{ status: 'duplicate' }, { status: 'dead', class: 'conflict' }])
  expect(ran(['paid', 'older', 'newer'])).toEqual(['newer'])
})
