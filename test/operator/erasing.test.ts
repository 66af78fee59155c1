import { LockedError, RejectedError, TransientError } from 'sqs-reprieve'
import { describe, expect, onTestFinished, test } from 'vitest'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { adam, ERASE, eve, open, tracesIn } from './person.ts'
import { idsUpTo, text } from './shop.ts'

/** The person is in bodies, attributes, errors, group names, fixes, reasons, and runs of each kind. */
async function withHistory(options?) {
  const shop = await open({ others: ['archive'], ...options })
  shop.fault = ({ email }) =>
    email ? Object.assign(new RejectedError(`No account for ${email}`), { code: 'eveline' }) : new RejectedError('No')
  const ids = await shop.kill(['edited', 'resolved', 'discarded', 'moved'].map(eve), {
    attributes: { from: text('eve@example.com') },
  })
  const [edited, resolved, discarded, moved] = ids
  const [kept] = await shop.kill([adam('kept')])
  await shop.ask({})
  shop.fault = ({ id }) => (id === 'resolved' ? undefined : new RejectedError('Still no account for eve@example.com'))
  await shop.ask({ action: 'replay', ids: [edited], body: JSON.stringify({ ...eve('edited'), name: 'Eveline' }) })
  await shop.ask({ action: 'replay', ids: [resolved], patch: [{ op: 'add', path: '/name', value: 'Eveline' }] })
  await shop.ask({ action: 'replay', ids: [moved], to: 'archive' })
  await shop.ask({ action: 'discard', ids: [discarded], reason: 'Eveline phoned' })
  await shop.ask({ action: 'restore', where: { subject: 'customer-7', class: 'invalid' } })
  await shop.settle()
  await shop.ask({ action: 'runs' })
  await shop.ask({})
  return { shop, ids, edited, kept }
}

describe('erasing by subject', () => {
  test('leaves nothing of that person in the table or the bucket, and the counts right', async () => {
    const { shop, edited, kept } = await withHistory()
    const answer = await shop.operate(ERASE)

    expect(answer).toMatchObject({ count: 5, pending: 0 })
    expect(answer.summary).toBe(
      'Erased 5 letters. Erased the text of each run or pause that names them: 2 in all. ' +
        'Backups, logs, queued copies and ledger keys remain.',
    )
    expect(await tracesIn(shop)).toEqual([])
    expect(await shop.counts()).toEqual({ open: 1, replaying: 0, resolved: 1, discarded: 3 })
    expect(await shop.list({ consumer: 'orders', status: 'discarded' })).toHaveLength(3)
    expect((await shop.show(kept)).body).toBe(JSON.stringify(adam('kept')))
    const letter = await shop.show(edited)
    expect(letter).toMatchObject({ status: 'discarded', erased: true, body: '', error: 'Erased' })
    expect(letter.history.at(-1)).toMatchObject({
      event: 'erased',
      by: 'dpo',
      reason: 'Request 41, from *.',
      verified: false,
    })
    expect(await shop.operate(ERASE)).toMatchObject({ count: 0 })
  })

  test('first shows what it would erase, and erases no more than that', async () => {
    const shop = await open()
    const [id] = await shop.kill([eve('first'), adam('kept')])
    const { letters, asOf, summary } = await shop.ask({ ...ERASE, reason: undefined, dryRun: true })
    expect(summary).toMatch(/^Would erase 1 letter\./)
    expect(letters).toMatchObject([{ id, status: 'open', subject: 'customer-7' }])
    expect((await shop.show(id)).body).toContain('eve@')

    await shop.advance('1m')
    await shop.kill([eve('later')])
    expect((await shop.ask({ ...ERASE, asOf })).letters).toEqual(letters)
  })

  test('keeps a finished key finished, and an erased letter can be neither restored nor replayed', async () => {
    const shop = await open({ key: (event) => event.id })
    const [done, dead] = await shop.kill([eve('done'), eve('dead')])
    shop.mend()
    await shop.ask({ action: 'replay', ids: [done] })
    await shop.settle()
    await shop.ask(ERASE)

    await shop.kill([eve('done')])
    for (const request of [{ action: 'restore' }, { action: 'replay', rewind: true }]) {
      expect((await shop.ask({ ...request, ids: [dead] })).leftLetters).toMatchObject([
        { reason: 'It has been erased.' },
      ])
    }
    expect(shop.done()).toEqual(['done'])
  })

  test.each([{ subject: 'customer-7' }, { contains: 'eve@example.com' }])(
    '%j finishes when repeated after a crash at any call',
    async (where) => {
      for (let nth = 1, crashed = true; crashed; nth++) {
        const shop = await open()
        const [id] = await shop.kill([eve('edited'), adam('kept')])
        await shop.ask({ action: 'replay', ids: [id], patch: [{ op: 'add', path: '/name', value: 'Eveline' }] })
        await shop.settle()
        await shop.ask({})

        // A crash at a read is the same as one after the write before it.
        crashed = await shop.crash({ ...ERASE, where }, nth, 'after', ({ operation }) =>
          /^(Put|Delete)/.test(operation),
        )
        await shop.ask({ ...ERASE, where })
        expect(await tracesIn(shop), `after write ${nth}`).toEqual([])
        expect(await shop.counts()).toMatchObject({ open: 1, discarded: 1 })
        await shop.stop()
      }
    },
  )

  test('is finished by the sweep if nobody repeats it', async () => {
    const { shop } = await withHistory()
    await shop.crash(ERASE, 1, 'before', ({ operation }) => operation === 'DeleteObject')
    expect((await shop.ask({ ...ERASE, dryRun: true })).count).toBe(5)
    await shop.ask({ action: 'sweep' })
    expect(await tracesIn(shop)).toEqual([])
  })
})

test('a run that only has a number in common with the subject is left alone', async () => {
  const shop = await open()
  const [, other] = await shop.kill([{ id: 'o-1', customer: '1' }, adam('o-2')])
  const { runId, selection } = await shop.ask({ action: 'discard', ids: [other], reason: 'Order 21' })
  await shop.ask({ ...ERASE, where: { subject: '1' } })
  expect(await shop.ask({ action: 'progress', runId })).toMatchObject({ selection, reason: 'Order 21' })
})

test('by id, it takes a message that is retrying, and one that failed and then succeeded', async () => {
  const shop = await open()
  shop.fault = () => new LockedError('eve@example.com is locked')
  const succeeded = await shop.orders.send(eve('succeeded'))
  await shop.advance('1s')
  shop.fault = ({ id }) => id === 'retrying' && new LockedError('eve@example.com is locked')
  const retrying = await shop.orders.send(eve('retrying'))
  await shop.advance('5m')
  await shop.ask({ action: 'retry', ids: [retrying], reason: 'Eveline phoned' })

  expect(await shop.ask({ ...ERASE, where: undefined, ids: [succeeded, retrying] })).toMatchObject({ count: 2 })
  await shop.advance('2h')
  expect(shop.done()).toEqual(['succeeded'])
  expect(await tracesIn(shop)).toEqual([])
})

test('by contains, it also takes a letter whose error alone names the person, and masks them in the reason', async () => {
  const shop = await open()
  shop.fault = ({ id }) => new RejectedError(id === 'o-1' ? 'No account: Eveline Smith' : 'No')
  const [id] = await shop.kill(['o-1', 'o-2'])
  const where = { contains: 'eveline smith' }
  expect(await shop.ask({ ...ERASE, where, reason: 'EVELINE SMITH asked' })).toMatchObject({ count: 1 })
  expect((await shop.show(id)).history.at(-1).reason).toBe('* asked')
  expect(await tracesIn(shop)).toEqual([])
})

test("a run that selects by another run is erased with it, since it has a copy of that one's filter", async () => {
  const shop = await open()
  await shop.kill([eve('o-1')])
  const { runId } = await shop.ask({ action: 'discard', where: { subject: 'customer-7' }, reason: 'test' })
  await shop.ask({ action: 'replay', where: { run: runId } })
  await shop.ask(ERASE)
  expect(await tracesIn(shop)).toEqual([])
})

test('a run that the index does not show yet is erased too', async () => {
  const shop = await open()
  const [id] = await shop.kill([eve('o-1')])
  await shop.ask({ action: 'replay', ids: [id], body: JSON.stringify({ ...eve('o-1'), name: 'Eveline' }) })
  await shop.settle()
  const lagging = async (request, send) =>
    JSON.stringify(request.input).includes(':runs#') && request.operation === 'Query' ? { Items: [] } : send()
  await shop.ask(ERASE, lagging)
  expect(await tracesIn(shop)).toEqual([])
})

test("a watched queue's message that is collected a second time does not bring its body back", async () => {
  const handler = async () => Promise.reject(new Error('No'))
  const { cloud, world } = await startCloudAndWorld({ watched: { billing: { handler, subject: '/customer' } } })
  onTestFinished(cloud.stop)
  const mend = cloud.inject({ kind: 'deny', when: ({ operation }) => operation === 'DeleteMessageBatch' })
  const id = await cloud.watched.billing.send(eve('o-1'))
  await cloud.advance('5m')
  expect(await cloud.operate(ERASE)).toMatchObject({ count: 1 })
  mend()
  await cloud.advance('2h')

  expect(await cloud.watched.billing.deadLetterQueue()).toEqual([])
  expect(world.s3.operations.ListObjectsV2({ Bucket: 'reprieve-archive' }).Contents).toEqual([])
  expect(await cloud.operate({ action: 'show', id })).toMatchObject({ erased: true, body: '' })
})

test('erasing goes page by page, by id or by filter', async () => {
  const shop = await open()
  const ids = await shop.kill(idsUpTo(6).map(eve))
  for (const selection of [{ where: undefined, ids: ids.slice(3) }, {}]) {
    const first = await shop.ask({ ...ERASE, ...selection, limit: 2 })
    const second = await shop.ask({ ...ERASE, ...selection, limit: 2, next: first.next })
    expect([first.count, second.count, second.next]).toEqual([2, 1, undefined])
  }
  expect(await tracesIn(shop)).toEqual([])
})

test.each([
  [{ where: undefined }, 'exactly one of'],
  [{ where: { status: 'any' } }, 'would erase every letter'],
  [{ where: undefined, all: true }, 'has no field "all"'],
  [{ reason: undefined }, 'needs a "reason"'],
])('erase with %j is refused', async (fields, message) => {
  const shop = await open()
  await expect(shop.operate({ ...ERASE, ...fields })).rejects.toThrow(message)
})

describe('an erasure that meets', () => {
  test('a replay in the handler is not undone when that fails', async () => {
    const shop = await open()
    await shop.kill([eve('o-1')])
    let erased: unknown
    shop.before = async () => {
      erased ??= await shop.ask(ERASE)
    }
    shop.fault = () => new RejectedError('No account for eve@example.com')
    const { runId } = await shop.ask({ action: 'replay', all: true })
    await shop.settle()
    await shop.advance('2h')

    expect(erased).toMatchObject({ count: 1, pending: 1 })
    expect((await shop.ask({ action: 'progress', runId })).receipt.waiting).toBe(0)
    expect(await tracesIn(shop)).toEqual([])
    expect(await shop.counts()).toMatchObject({ open: 0, replaying: 0, discarded: 1 })
  })

  test('a run that is still going lets it end, and then erases it', async () => {
    const shop = await open()
    await shop.kill([eve('o-1')])
    await shop.advance('1m')
    await shop.kill([adam('o-2'), eve('o-3')])
    shop.mend()
    const patch = [
      { op: 'add', path: '/not', value: 'x' },
      { op: 'replace', path: '/not', value: 'Eveline' },
      { op: 'remove', path: '/not' },
    ]
    const { runId } = await shop.ask({ action: 'replay', all: true, patch, rate: 0.01, waitSeconds: 1 })

    expect(await shop.ask(ERASE)).toMatchObject({ count: 2, pending: 2 })
    await shop.advance('2h')

    expect(shop.done()).toContain('o-2')
    expect(await shop.ask({ action: 'progress', runId })).toMatchObject({ state: 'finished', selection: 'erased' })
    expect(await tracesIn(shop)).toEqual([])
  })

  test.each([
    ['scheduled', () => new LockedError('eve@example.com is locked'), 1],
    ['held', () => new TransientError('eve@example.com is busy'), 1],
    ['parked', () => new TransientError('eve@example.com is busy'), 12],
  ])('a message that is %s ends its retries', async (state, fault, count) => {
    const shop = await open()
    shop.fault = fault
    for (const id of idsUpTo(count))
      await shop.orders.send({ ...eve(id), customer: count > 1 ? `customer-7-${id}` : 'customer-7' })
    await shop.advance(state === 'parked' ? '10m' : '100ms')
    if (state !== 'held')
      expect((await shop.list({ status: 'retrying' })).map(({ retry }) => retry.state)).toContain(state)

    expect(await shop.ask({ ...ERASE, where: { text: 'customer-7' } })).toMatchObject({ count })
    shop.mend()
    await shop.settle()
    await shop.advance('2h')

    expect(shop.done()).toEqual([])
    expect(await tracesIn(shop)).toEqual([])
    expect(await shop.ask({})).toMatchObject({
      allClear: true,
      incidents: [],
      consumers: [{ letters: { discarded: count } }],
    })
  })

  test("an incident takes the person out of its last canary's error", async () => {
    const shop = await open()
    shop.fault = () => new TransientError('eve@example.com is busy')
    for (const id of idsUpTo(12)) await shop.orders.send({ ...eve(id), customer: `customer-7-${id}` })
    await shop.advance('10m')
    await shop.ask({ action: 'pause', consumer: 'orders', for: '1h' })
    expect((await shop.ask({})).incidents[0].lastCanary.error).toContain('eve@')

    await shop.ask({ ...ERASE, where: { text: 'customer-7' } })
    expect(await tracesIn(shop)).toEqual([])
  })

  test('a blocked message that has since run deletes its archived copy at once', async () => {
    const shop = await open({ fifo: true, whenDead: 'block' })
    shop.fault = ({ id }) => id === 'head' && new RejectedError('No')
    const [head] = await shop.kill([adam('head'), eve('second')], { groupId: 'g' })
    await shop.ask({ action: 'discard', ids: [head], reason: 'test data' })
    await shop.settle()
    expect(shop.done()).toEqual(['second'])

    expect(await shop.ask(ERASE)).toMatchObject({ count: 1 })
    expect(await tracesIn(shop)).toEqual([])
  })

  test("a blocked group of a removed consumer forgets the group's id", async () => {
    const shop = await open({ fifo: true, whenDead: 'block' })
    await shop.kill([eve('head'), eve('second')], { groupId: 'eveline' })
    await shop.ask({})
    shop.world.ssm.operations.DeleteParameter({ Name: '/reprieve/local/consumers/orders' })

    expect(await shop.ask(ERASE)).toMatchObject({ count: 2 })
    expect(await tracesIn(shop)).toEqual([])
  })

  test('a blocked group lets the rest of it run, in order', async () => {
    const shop = await open({ fifo: true, whenDead: 'block' })
    shop.fault = ({ id }) => id === 'head' && new RejectedError('No')
    await shop.kill([eve('head'), adam('second'), eve('third'), adam('fourth')], { groupId: 'eveline' })
    expect(shop.done()).toEqual([])

    expect(await shop.ask(ERASE)).toMatchObject({ count: 2 })
    await shop.settle()
    await shop.advance('2h')

    expect(shop.done()).toEqual(['second', 'fourth'])
    expect(await tracesIn(shop)).toEqual([])
  })
})

describe('archiveRetention', () => {
  const sweep = (shop) => shop.ask({ action: 'sweep' }, undefined, { env: { REPRIEVE_RETENTION_DAYS: '7' } })

  test('erases older letters and runs in the same way, and does not look at them again', async () => {
    const { shop, edited } = await withHistory()
    await shop.skipDays(6)
    shop.fault = () => new RejectedError('No')
    const [young] = await shop.kill([adam('young')])
    await sweep(shop)
    expect((await shop.show(edited)).erased).toBeUndefined()
    await shop.skipDays(2)
    await sweep(shop)

    expect(await tracesIn(shop)).toEqual([])
    expect((await shop.list()).map(({ id }) => id)).toEqual([young])
    expect(await shop.counts()).toEqual({ open: 1, replaying: 0, resolved: 1, discarded: 4 })
    expect((await shop.show(edited)).history.at(-1)).toMatchObject({ event: 'erased', expired: true })
    expect((await shop.ask({ action: 'runs' })).runs).toEqual([])
    shop.asked.length = 0
    await sweep(shop)
    expect(JSON.stringify(shop.asked)).not.toContain(edited)
  })

  test('never takes the only copy of a blocked message', async () => {
    const shop = await open({ fifo: true, whenDead: 'block' })
    shop.fault = ({ id }) => id === 'head' && new RejectedError('No')
    await shop.kill([eve('head'), adam('second')], { groupId: 'g' })
    await shop.skipDays(8)
    expect(await shop.list({ status: 'blocked' })).toHaveLength(1)
    await sweep(shop)
    await shop.settle()
    expect(shop.done()).toEqual(['second'])
  })
})
