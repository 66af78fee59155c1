import { once } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import { consumer, LockedError, RejectedError, route, TransientError } from 'sqs-reprieve'
import { dynamoInbox } from 'sqs-reprieve/dynamodb'
import { describe, expect, test } from 'vitest'
import { seeded } from '../simulation/world/random.ts'
import { schema, watch } from './scene.ts'

/** A consumer whose calls are recorded as lists of ids. */
async function sink({ handleBatch = () => {}, ...options } = {}, kitOptions = {}) {
  const calls = []
  const handler = consumer({
    schema,
    key: ({ id }) => id,
    subject: ({ id }) => id,
    ...options,
    handleBatch(items, context) {
      calls.push(items.map(({ event }) => event.id).sort())
      return handleBatch(items, context)
    },
  })
  const local = await watch(handler, { batchSize: 75, ...kitOptions })
  const fates = () => Object.fromEntries(local.outcomes().map(({ subject, status }) => [subject, status]))
  return Object.assign(local, { calls, fates })
}

const idsOf = (count) => Array.from({ length: count }, (_, index) => `m${index}`)
const failItem = (id, error) => (items) => items.find(({ event }) => event.id === id)?.fail(error)

test.each([
  [undefined, 3],
  ['none', 0],
])('a batch is one call, whatever the concurrency (ledger: %s)', async (ledger, requests) => {
  const local = await sink({ ledger, concurrency: 2 })
  await local.sendAll(idsOf(75))
  await local.settle()
  expect(local.calls).toEqual([idsOf(75).sort()])
  expect(local.statuses()).toEqual(Array(75).fill('done'))
  expect([local.count('BatchWriteItem'), local.count('PutItem')]).toEqual([requests, 0])
})

test('invalid and finished messages are left out of the call', async () => {
  const local = await sink()
  await local.run({ id: 'old' })
  for (const body of [{ id: 'a' }, 'not JSON', { id: 'old' }, { id: 'b' }, { id: 'a' }]) await local.send(body)
  await local.settle()
  expect(local.calls).toEqual([['old'], ['a', 'b']])
  expect(local.statuses().sort()).toEqual(['dead', 'done', 'done', 'done', 'duplicate', 'duplicate'])
})

test('each failed item is classified, retried and dead-lettered by itself', async () => {
  const told = []
  const local = await sink({
    handleBatch(items) {
      told.push(...items.map(({ event, attempt, message }) => [event.id, attempt, message.body]))
      failItem('b', new RejectedError('No such index'))(items)
      if (items.length > 1) failItem('c', new LockedError())(items)
      // The list is the handler's own.
      items.length = 0
    },
  })
  await local.sendAll([...'abc'])
  await local.advance('1s')
  expect(local.fates()).toEqual({ a: 'done', b: 'dead', c: 'scheduled' })
  await local.settle()
  expect(local.calls).toEqual([[...'abc'], ['c']])
  expect(told.at(-1)).toEqual(['c', 2, '{"id":"c"}'])
  expect(await local.causes()).toMatchObject([{ subject: 'b', class: 'rejected', attempts: 1 }])
})

test('fallbacks run no more at once than the concurrency allows', async () => {
  const seen = { now: 0, most: 0 }
  async function fallback() {
    seen.most = Math.max(seen.most, ++seen.now)
    await setTimeout(1)
    seen.now--
    return 'done'
  }
  const local = await sink({
    concurrency: 3,
    policy: { rejected: { fallback } },
    handleBatch: (items) => items.map(({ fail }) => fail(new RejectedError('No'))),
  })
  await local.sendAll(idsOf(12))
  await local.settle()
  expect(local.statuses()).toEqual(Array(12).fill('done'))
  expect(seen.most).toBe(3)
})

describe('a shared call that fails', () => {
  test('by throwing spends no attempt, and each item then has its own', async () => {
    const failures = []
    const local = await sink({
      onFailure: ({ event }) => failures.push(event.id),
      handleBatch(items) {
        if (items.some(({ event }) => event.id === 'b')) throw new RejectedError('A bad document')
      },
    })
    await local.sendAll([...'abc'])
    await local.settle()
    expect(local.calls.sort()).toEqual([['a'], [...'abc'], ['b'], ['c']])
    expect(local.fates()).toEqual({ a: 'done', b: 'dead', c: 'done' })
    expect(failures).toEqual(['b'])
    expect(await local.causes()).toMatchObject([{ attempts: 1 }])
    expect(local.logs().filter(({ line }) => /threw with 3 items/.test(line.message))).toHaveLength(1)
  })

  test.each([
    ['exit', 'crashed'],
    ['hang', 'transient'],
  ])('by "%s" costs only the item that caused it', async (id, failureClass) => {
    const local = await watch(new URL('fixtures/batch-killer.ts', import.meta.url), {
      timeoutSeconds: id === 'hang' ? 3 : 30,
    })
    await local.sendAll(['a', id, 'b'])
    await local.settle()
    const [shared, ...own] = local.logs().flatMap(({ line }) => (line.call ? [line.call] : []))
    expect(shared).toHaveLength(3)
    expect(own.sort()).toEqual([['a 1'], ['b 1'], [`${id} 1`], [`${id} 2`]])
    expect(await local.causes()).toMatchObject([{ class: failureClass, attempts: 2 }])
  })

  test.each([
    ['a permanent error', new RejectedError('Half of it was written')],
    ['a passing one', new TransientError('Half of it was written')],
    ['one with retryAfter', new TransientError('Half of it was written', { retryAfter: '1h' })],
  ])('may have applied a version, so an older one waits for it (%s)', async (_what, error) => {
    const applied = []
    const local = await sink({
      subject: ({ id }) => id[0],
      version: ({ id }) => Number(id[1]),
      handleBatch(items) {
        applied.push(...items.map(({ event }) => event.id).filter((id) => id[0] === 'a'))
        if (items.length > 1) throw error
      },
    })
    await local.sendAll(['a2', 'b1', 'a1'])
    await local.settle()
    expect([applied, local.statuses().includes('dead')]).toEqual([['a2', 'a2'], false])
  })
})

test('the items come as they were delivered', async () => {
  const seen = []
  const decode = (body) => setTimeout(body.includes('m0') ? 20 : 0, JSON.parse(body))
  const local = await sink({ decode, handleBatch: (items) => seen.push(...items.map(({ event }) => event.id)) })
  await local.sendAll(idsOf(3))
  await local.settle()
  expect(seen).toEqual(idsOf(3))
})

test('a call that throws is logged with its frame, and its items wait as long as its error asks', async () => {
  const local = await sink({
    handleBatch(items) {
      if (items.length > 1) throw new TransientError('429', { retryAfter: '1h' })
    },
  })
  await local.sendAll([...'ab'])
  await local.advance('59m')
  expect(local.calls).toHaveLength(1)
  await local.advance('2m')
  expect(local.fates()).toEqual({ a: 'done', b: 'done' })
  expect(local.logs()[0].line.frame).toContain('handle-batch.test.ts')
})

test('items that wait as an error has asked are retrying, and can be discarded', async () => {
  const local = await sink({
    handleBatch(items) {
      if (items.length > 1) throw new TransientError('429', { retryAfter: '2h' })
    },
  })
  const first = await local.send({ id: 'a' })
  await local.send({ id: 'b' })
  await local.advance('5m')
  expect((await local.operate({ action: 'list', where: { status: 'retrying' } })).letters).toHaveLength(2)
  await local.operate({ action: 'discard', ids: [first], reason: 'Unwanted' })
  await local.settle()
  expect(local.calls).toHaveLength(2)
})

test("an item's own retryAfter holds although the call then throws", async () => {
  const local = await sink({
    handleBatch(items) {
      if (items.length === 1) return
      items[0].fail(new TransientError('Busy', { retryAfter: '1h' }))
      throw new Error('Lost')
    },
  })
  await local.sendAll([...'ab'])
  await local.advance('59m')
  expect(local.calls).toHaveLength(2)
  await local.advance('2m')
  expect(local.fates()).toEqual({ a: 'done', b: 'done' })
})

test.each([
  ['batchItemFailures', (items) => ({ batchItemFailures: items.filter(({ event }) => event.id === 'b') })],
  ['promises', (items) => items.map(async ({ event }) => event.id === 'b' && Promise.reject(new RejectedError()))],
])('returning %s that stand for a failure loses nothing', async (_what, handleBatch) => {
  const local = await sink({ handleBatch })
  await local.sendAll([...'ab'])
  await local.settle()
  expect(local.fates()).toEqual({ a: 'done', b: 'dead' })
})

test('an item that is failed because another has used up the time spends no attempt', async () => {
  async function handleBatch(items, { signal }) {
    if (items.length > 1) await once(signal, 'abort')
    if (signal.aborted) for (const item of items) item.fail(signal.reason)
  }
  const local = await sink({ handleBatch, policy: { transient: { attempts: 1 } } }, { timeoutSeconds: 1 })
  await local.sendAll([...'ab'])
  await local.settle()
  expect(local.fates()).toEqual({ a: 'done', b: 'done' })
})

test('an item whose fallback no longer fits in the invocation comes back for it', async () => {
  const policy = { rejected: { fallback: () => setTimeout(300, 'done'), giveUp: 'discard' } }
  const handleBatch = (items) => items.map((item) => item.fail(new RejectedError()))
  const local = await sink({ handleBatch, policy, concurrency: 1 }, { timeoutSeconds: 1 })
  await local.sendAll(idsOf(4))
  await local.settle()
  expect(Object.values(local.fates())).toEqual(Array(4).fill('done'))
})

test('a message whose decoding takes over half of the time still runs', async () => {
  const local = await sink({ decode: (body) => setTimeout(750, JSON.parse(body)) }, { timeoutSeconds: 2 })
  await local.send({ id: 'a' })
  await local.advance('1ms')
  expect(local.fates()).toEqual({ a: 'done' })
})

test('a message that comes alone is judged by its first call, and by the error that it was given', async () => {
  const local = await sink({
    handleBatch([item]) {
      item.fail(new RejectedError('No such index'))
      throw new Error('Some items failed')
    },
  })
  await local.run({ id: 'a' })
  expect(local.calls).toEqual([['a']])
  expect(await local.causes()).toMatchObject([{ class: 'rejected' }])
})

test('fail() after the call has ended is reported', async () => {
  const kept = []
  const local = await sink({ handleBatch: (items) => kept.push(...items) })
  await local.sendAll([...'ab'])
  await local.settle()
  kept[0].fail(new Error('Late'))
  expect(local.logs().at(-1).line).toMatchObject({ level: 'WARN', message: expect.stringContaining('too late') })
})

test.each([1, 2, 3])(
  'no call has two events of one key or subject, and the newest is applied last (seed %i)',
  async (seed) => {
    const random = seeded(seed, 'batch')
    const events = Array.from({ length: 40 }, () => `${random.pick([...'abcdefgh'])}${random.between(1, 5)}`)
    const local = await sink({ subject: ({ id }) => id[0], version: ({ id }) => Number(id[1]) })
    await local.sendAll(events)
    await local.settle()
    for (const call of local.calls) expect(new Set(call.map(([subject]) => subject)).size).toBe(call.length)
    expect(local.calls[0]).toHaveLength(new Set(events.map(([subject]) => subject)).size)
    for (const subject of 'abcdefgh') {
      const applied = local.calls.flat().filter((id) => id[0] === subject)
      expect(applied).toEqual([...new Set(applied)].sort())
      expect(applied.at(-1)).toBe(
        events
          .filter((id) => id[0] === subject)
          .sort()
          .at(-1),
      )
    }
  },
)

test('a replay has a call of its own', async () => {
  let isFixed = false
  const local = await sink({
    handleBatch: (items) => isFixed || items.map(({ fail }) => fail(new RejectedError('No'))),
  })
  await local.sendAll([...'ab'])
  await local.settle()
  isFixed = true
  await local.operate({ action: 'replay', all: true })
  await local.settle()
  expect(local.calls.slice(1).sort()).toEqual([['a'], ['b']])
  expect(local.fates()).toEqual({ a: 'done', b: 'done' })
})

test.each([
  [{ handle() {} }, 'takes the place of handle'],
  [{ routes: { a: route({ schema, handle() {} }) } }, 'does not work with routes'],
  [{ ledger: dynamoInbox() }, 'does not work with an inbox'],
  [{ repeatable: false }, 'does not work with repeatable: false'],
  [{ handleBatch: 'index' }, 'handleBatch is "index". It must be a function'],
])('%o is refused at start-up', (options, message) => {
  expect(() => consumer({ schema, handleBatch() {}, ...options })).toThrow(message)
})

test.each([
  ['the context', (_items, { step }) => step('index', () => {})],
  ['an item', ([{ step }]) => step('index', () => {})],
])('step on %s makes a letter of each item at once, which says to use handle', async (_, handleBatch) => {
  const local = await sink({ handleBatch, policy: { unknown: { attempts: 3, giveUp: 'discard' } } })
  await local.sendAll([...'ab'])
  await local.settle()
  const error = { name: 'StepMisuse', message: expect.stringMatching(/handleBatch has no steps.*Use handle/) }
  expect(await local.causes()).toMatchObject(Array(2).fill({ attempts: 1, error }))
})

test('a FIFO queue is refused, and keeps its messages', async () => {
  const local = await sink({}, { fifo: true, batchSize: 10 })
  await local.send({ id: 'a' }, { groupId: 'g' })
  await local.advance('1s')
  expect(JSON.stringify(local.logs())).toContain('handleBatch does not work on a FIFO queue')
  expect(local.calls).toEqual([])
  expect(local.depths()).toMatchObject({ workQueue: 1, deadLetterQueue: 0 })
})
