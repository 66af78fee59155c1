import { LockedError, RejectedError, TransientError } from 'sqs-reprieve'
import { expect, onTestFinished, test } from 'vitest'
import { failing, failingFor, scene } from './scene.ts'

const key = ({ id }) => id
const guarded = { key, subject: () => 'product', version: ({ version }) => version }

test('duplicates have one effect, in one batch or later, however they are laid out', async () => {
  const local = await scene({ key })
  await local.send('{"id":"a","n":1}')
  await local.run('{"id":"a","n":1}')
  await local.run('{ "n": 1,\n "id": "\\u0061" }')
  expect(local.statuses()).toEqual(['done', 'duplicate', 'duplicate'])
})

test.each([
  ['1', '2'],
  ['9007199254740993', '9007199254740992'],
])('a finished key that arrives with %s changed to %s is a conflict', async (first, second) => {
  const local = await scene({ key })
  await local.run(`{"id":"a","n":${first}}`)
  await local.run(`{"id":"a","n":${second}}`)
  expect(local.calls).toHaveLength(1)
  expect(await local.causes()).toMatchObject([{ class: 'conflict', error: { name: 'KeyConflict' } }])
})

test('the same payload in another envelope is a duplicate', async () => {
  const local = await scene({ key, envelope: 'sns' })
  for (const MessageId of ['1', '2']) await local.run({ Type: 'Notification', MessageId, Message: '{"id":"a"}' })
  expect(local.statuses()).toEqual(['done', 'duplicate'])
})

test('another message with the same key does not inherit a failure', async () => {
  const local = await scene({ key, handle: failing(new RejectedError(), 1) })
  await local.run({ id: 'a' })
  await local.run({ id: 'a' })
  expect(local.outcomes()).toMatchObject([{ status: 'dead' }, { status: 'done', attempt: 1 }])
})

test('a key is remembered for 30 days', async () => {
  const local = await scene({ key, handle: failingFor('slow', new LockedError()), policy: { locked: { wait: '1d' } } })
  await local.run({ id: 'a' })
  await local.run({ id: 'slow' })
  await local.run({ id: 'a' })
  await local.run({ id: 'slow' })
  await local.run({ id: 'a' })
  expect(local.calls.flatMap(({ id, at }) => (id === 'a' ? [at / 86_400_000] : []))).toEqual([0, 58])
})

test('a retried older version does not overwrite a newer one, and an equal version runs', async () => {
  const local = await scene({ ...guarded, handle: failingFor('unlist', new LockedError(), 1) })
  await local.send({ id: 'unlist', version: 1 })
  await local.advance('1s')
  await local.run({ id: 'list', version: 2 })
  await local.run({ id: 'relist', version: 2 })
  expect(local.handled()).toEqual(['unlist', 'list', 'relist'])
  expect(local.statuses()).toEqual(['scheduled', 'done', 'stale', 'done'])
})

test('a handler that is not repeatable runs again only when an operator replays it', async () => {
  const timeout = Object.assign(new Error(), { code: 'ETIMEDOUT' })
  const local = await scene({ key, repeatable: false, handle: failing(timeout, 1) })
  const id = await local.run({ id: 'a' })
  await local.run({ id: 'a' })
  expect(local.calls).toHaveLength(1)
  expect((await local.causes()).map(({ why }) => why)).toEqual(['not-repeatable', 'not-repeatable'])

  await local.operate({ action: 'replay', ids: [id] })
  await local.settle()
  expect(local.calls).toHaveLength(2)
  expect(local.statuses().at(-1)).toBe('done')
})

test.each([new LockedError(), new TransientError()])(
  '%s says that nothing happened, so even then it is retried',
  async (error) => {
    const local = await scene({ repeatable: false, handle: failing(error, 2) })
    await local.run({ id: 'a' })
    expect(local.calls).toHaveLength(3)
    expect(local.statuses().at(-1)).toBe('done')
  },
)

test.each([
  [{}, 10],
  [{ concurrency: 3 }, 3],
  [{ repeatable: false }, 1],
])('with %o, %i messages run at once', async (options, expected) => {
  let running = 0
  let most = 0
  async function handle() {
    most = Math.max(most, ++running)
    // Long enough for every message that may start to have started.
    for (let turn = 0; turn < 100 && most < expected; turn++) await new Promise((done) => setTimeout(done, 20))
    await new Promise((done) => setTimeout(done, 10))
    running--
  }
  const local = await scene({ ...options, handle }, { batchSize: 20 })
  await local.sendAll([...'abcdefghijkl'])
  await local.settle()
  expect(most).toBe(expected)
})

test.each([
  [2, ['a', 'b', 'c', 'd']],
  [1, ['a']],
])(
  "with a concurrency of %i, the handlers that start while a success's record hangs are %j",
  async (concurrency, ids) => {
    const local = await scene({ concurrency }, { timeoutSeconds: 1 })
    let started: string[] | undefined
    local.inject({ kind: 'hang', when: ({ operation }) => operation === 'PutItem' && started === undefined })
    const onLog = local.on(({ type }) => {
      if (type === 'log') started ??= local.handled()
    })
    onTestFinished(onLog)
    await local.sendAll([...'abcdef'])
    await local.settle()
    expect(started?.sort()).toEqual(ids)
  },
)
