import { RejectedError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { AwsError } from '../../lib/aws/transport.ts'
import { idsUpTo, openShop } from './shop.ts'

const ALL = { action: 'replay', all: true, runId: 'run' }
const PROGRESS = { action: 'progress', runId: 'run' }

test.each(['cancel', 'sweep'])('a run whose request has expired from the archive ends at a %s', async (action) => {
  const shop = await openShop()
  await shop.kill(idsUpTo(15))
  await shop.mend().ask({ ...ALL, waitSeconds: 0 })
  shop.expire('runs/')

  await shop.ask(action === 'cancel' ? { action, runId: 'run' } : { action })
  expect(await shop.ask(PROGRESS)).toMatchObject({ state: action === 'cancel' ? 'cancelled' : 'stopped', taken: 10 })
})

test.each([
  ['succeeds', undefined, { resolved: 1, skipped: 0 }],
  ['fails', new RejectedError('No such product'), { resolved: 0, skipped: 1 }],
])(
  'a discard says that a replay in the handler may still run, and the receipt is true when it %s',
  async (_name, error, receipt) => {
    const seen = []
    async function handle() {
      if (seen.push('call') === 1) throw new RejectedError('No such product')
      seen.push(await shop.ask({ action: 'discard', ids, reason: 'Wrong letter' }), await shop.ask(PROGRESS))
      if (error) throw error
    }
    const shop = await openShop({ handle })
    const ids = await shop.kill(['o-1'])
    await shop.ask(ALL)
    await shop.settle()

    expect(seen.slice(2)).toMatchObject([
      { mayStillRun: 1, summary: expect.stringContaining('may still finish') },
      { receipt: { waiting: 1 } },
    ])
    expect((await shop.ask(PROGRESS)).receipt).toEqual({ ...receipt, deadAgain: 0, waiting: 0 })
  },
)

test('a run that is stopped while SQS refuses its sends does not say that they were sent', async () => {
  const shop = await openShop()
  await shop.kill(idsUpTo(15))
  const refuse = (request, send) => {
    if (request.operation === 'SendMessageBatch') throw new AwsError(request, 'AccessDenied', 'Denied', 403)
    return send()
  }
  await shop.ask({ ...ALL, waitSeconds: 0 }, refuse)

  expect(await shop.ask({ action: 'cancel', runId: 'run' })).toMatchObject({
    summary: 'Cancelled. Sent 0 of 15 letters. Left 10 alone: 10 not confirmed by SQS.',
    receipt: { deadAgain: 0 },
    failures: [],
  })
  expect(await shop.counts()).toMatchObject({ open: 15 })
})

test('a replay that never arrived is lost, and not dead again', async () => {
  const shop = await openShop()
  await shop.kill(['o-1'])
  await shop.ask(ALL)
  shop.world.sqs.operations.PurgeQueue({ QueueUrl: shop.orders.settings.queueUrl })
  await shop.advance('3h')
  expect(await shop.ask(PROGRESS)).toMatchObject({ receipt: { lost: 1, deadAgain: 0 }, failures: [] })
})

describe.each(['ids', 'where'])('the letters of a run that selected by %s', (by) => {
  test('can be listed by what became of them, and the rest replayed with the same fix', async () => {
    const shop = await openShop()
    await shop.kill(['other'])
    const ids = await shop.kill(idsUpTo(14, 'chosen'))
    const selection = by === 'ids' ? { ids } : { where: { text: 'chosen' } }
    const patch = [{ op: 'add', path: '/quantity', value: 7 }]
    let calls = 0
    shop.fault = () => calls++ < 3 && new RejectedError('Out of stock')
    await shop.ask({ action: 'replay', ...selection, patch, runId: 'run', waitSeconds: 0 })
    const { howToGoOn } = await shop.ask({ action: 'cancel', runId: 'run' })
    const count = async (outcome?) => (await shop.ask({ action: 'count', where: { run: 'run', outcome } })).count
    expect(await count('waiting')).toBe(10)
    await shop.settle()

    const counts = []
    for (const outcome of [undefined, 'taken', 'notTaken', 'resolved', 'deadAgain', 'waiting']) {
      counts.push(await count(outcome))
    }
    expect(counts).toEqual([14, 10, 4, 7, 3, 0])
    const resolved = await shop.list({ run: 'run', outcome: 'resolved' })
    expect(resolved.map(({ subject }) => subject).sort()).toEqual(shop.done().sort())

    expect(await shop.ask(howToGoOn.find(({ send }) => send.restOf).send)).toMatchObject({ taken: 4 })
    await shop.settle()
    expect(shop.effects.map(({ event }) => event.quantity)).toEqual(Array(11).fill(7))
  })
})

test('runs are paged, and the running ones come first', async () => {
  const shop = await openShop()
  const ids = await shop.kill(idsUpTo(2))
  await shop.mend().ask({ action: 'replay', ids, rate: 0.01, runId: 'slow', waitSeconds: 0 })
  for (const runId of idsUpTo(4, 'run')) {
    await shop.advance('1s')
    await shop.ask({ action: 'restore', ids, runId })
  }
  const pages = []
  let next: string | undefined
  do {
    const page = await shop.ask({ action: 'runs', limit: 2, next })
    pages.push(page.runs.map(({ runId }) => runId))
    next = page.next
  } while (next)
  expect(pages).toEqual([['slow', 'run-3'], ['run-2', 'run-1'], ['run-0']])
})

describe('a replay to another consumer', () => {
  const MOVE = { action: 'replay', to: 'stock' }

  test('moves the letter there, with its id, its fix and its history', async () => {
    const shop = await openShop({ others: ['stock'] })
    const ids = await shop.kill([{ id: 'o-1', quantity: 'two' }])
    await shop.ask({ ...MOVE, ids, patch: [{ op: 'remove', path: '/quantity' }] })
    await shop.settle()
    expect(await shop.list()).toMatchObject([{ id: ids[0], consumer: 'stock', class: 'rejected', edited: true }])
    expect((await shop.list({ status: 'any' })).map(({ status }) => status).sort()).toEqual(['discarded', 'open'])
    expect(await shop.ask({ action: 'restore', all: true })).toMatchObject({ taken: 0 })

    shop.fault = (_event, name) => name === 'stock' && new RejectedError('Not mine')
    await shop.ask({ ...MOVE, ids, to: 'orders', runId: 'run' })
    await shop.settle()
    expect(shop.done()).toEqual(['o-1'])
    expect((await shop.ask(PROGRESS)).receipt.resolved).toBe(1)
    expect(await shop.show(ids[0])).toMatchObject({ consumer: 'orders', status: 'resolved', replays: 2 })
    expect((await shop.ask({})).consumers.map(({ letters }) => letters.open + letters.replaying)).toEqual([0, 0])
  })

  test.each(['before', 'after'])('has one effect after a crash %s any request', async (when) => {
    const shop = await openShop({ others: ['stock'] })
    shop.fault = (_event, name) => name === 'orders' && new RejectedError('Not mine')
    const expected = []
    for (let nth = 1, crashed = true; crashed; nth++) {
      expected.push(`o-${nth}`)
      const request = { ...MOVE, ids: await shop.kill([`o-${nth}`]), runId: `run-${nth}` }
      await shop.ask({ action: 'count' })
      crashed = await shop.crash(request, nth, when)
      await shop.ask(request)
      await shop.settle()
    }
    expect(shop.done()).toEqual(expected)
    expect(await shop.list()).toEqual([])
  })
})
