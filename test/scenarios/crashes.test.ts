import { setTimeout } from 'node:timers/promises'
import { consumer } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { scene, schema, watch } from './scene.ts'

const killer = new URL('fixtures/killer.ts', import.meta.url)
const healthy = [...'abcdefghi']

async function runAmongHealthy(body, options) {
  const local = await watch(killer, { memoryMb: 128, ...options })
  await local.sendAll(healthy.slice(0, 7), { groupId: 'g' })
  const id = await local.send(body, { groupId: 'g' })
  await local.sendAll(healthy.slice(7), { groupId: 'h' })
  await local.settle()

  const finished = local.outcomes().filter(({ status }) => status === 'done' || status === 'duplicate')
  expect(new Set(finished.map(({ messageId }) => messageId)).size).toBe(healthy.length)
  expect(local.depths()).toEqual({ workQueue: 0, held: 0, scheduled: 0, deadLetterQueue: 1 })
  const [cause] = await local.causes()
  expect(cause.id).toBe(id)
  return { cause, starts: local.logs().flatMap(({ line }) => line.started ?? []) }
}

test.each([
  ['exit', {}, 3],
  ['exit', { fifo: true }, 3],
  ['uncaught exception', {}, 3],
  ['memory', { env: { CRASHES: '1' } }, 1],
  ['loop', { env: { CRASHES: '1' }, timeoutSeconds: 3 }, 1],
])('a message that kills the process by %s, with %o, is the only one dead', async (id, options, attempts) => {
  const { cause } = await runAmongHealthy({ id }, options)
  expect(cause).toMatchObject({ class: 'crashed', attempts, error: { name: 'ProcessDied' } })
})

test.each(['rejection during', 'rejection after'])(
  "an unawaited %s a handler harms no message, is logged, and reaches the team's own listener",
  async (id) => {
    const local = await watch(killer)
    const messageId = await local.send({ id })
    await local.sendAll(healthy)
    await local.settle()
    await local.run({ id: 'later' })
    expect(local.statuses()).toEqual(Array(healthy.length + 2).fill('done'))
    expect(local.logs().flatMap(({ line }) => (line.level === 'ERROR' ? [line] : []))).toMatchObject([
      {
        messageId,
        error: 'RangeError (E_STRAY)',
        stack: expect.arrayContaining([expect.stringContaining('killer.ts')]),
      },
    ])
    expect(local.logs().flatMap(({ line }) => line.tracked ?? [])).toEqual(['E_STRAY'])
    expect(JSON.stringify(local.logs())).not.toContain('secret')
  },
)

test('a message that kills the process while being parsed is the only one dead', async () => {
  const { cause, starts } = await runAmongHealthy({ id: 'z', parsing: true })
  expect(cause.class).toBe('crashed')
  expect(starts).not.toContain('z')
})

test('a handler that is not repeatable is not started again after a crash', async () => {
  const { cause, starts } = await runAmongHealthy({ id: 'exit' }, { env: { REPEATABLE: 'false' } })
  expect(cause).toMatchObject({ class: 'crashed', why: 'not-repeatable' })
  expect(starts.sort()).toEqual([...healthy, 'exit'].sort())
})

test('when the eighth hangs, only it comes back, and its cause is the deadline', async () => {
  const delivered = []
  const onEvent = (event) => event.type === 'delivered' && delivered.push(event.records.length)
  const { cause } = await runAmongHealthy({ id: 'hang' }, { timeoutSeconds: 4, onEvent })
  expect(cause).toMatchObject({ class: 'transient', attempts: 2, error: { name: 'DeadlineError' } })
  expect(delivered.slice(0, 2)).toEqual([10, 1])
  expect(Math.max(...delivered.slice(1))).toBe(1)
})

test('a handler that heeds its signal is retried, and the process lives', async () => {
  const errors = []
  const onEvent = (event) => event.type === 'returned' && errors.push(event.error)
  const handle = (_event, { attempt, signal }) => attempt === 1 && setTimeout(60_000, undefined, { signal })
  const local = await scene({ handle }, { timeoutSeconds: 2, onEvent })
  await local.run({ id: 'a' })
  expect(local.outcomes()).toMatchObject([{ class: 'transient', error: 'AbortError (DEADLINE)' }, { status: 'done' }])
  expect(errors).toEqual([undefined, undefined])
})

test('the deadline does not pass for "nothing happened"', async () => {
  const handle = (_event, { signal }) =>
    new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))
  const local = await scene({ repeatable: false, handle }, { timeoutSeconds: 2 })
  await local.run({ id: 'a' })
  expect(await local.causes()).toMatchObject([{ class: 'transient', why: 'not-repeatable', attempts: 1 }])
})

test('nothing starts without time to finish, and waiting for the next invocation costs no attempt', async () => {
  const local = await scene(
    { concurrency: 1, handle: ({ id }) => id === 'slow' && setTimeout(1500) },
    { timeoutSeconds: 4 },
  )
  await local.sendAll(['slow', 'next'])
  await local.settle()
  expect(local.statuses()).toEqual(['done', 'postponed', 'done'])
  expect(local.calls.at(-1)).toMatchObject({ id: 'next', attempt: 1 })
})

test('after a slow one, a handler that is not repeatable waits for a fresh invocation', async () => {
  let skipped = 0
  const seconds = { a: 10, b: 16 }
  const handle = ({ id }, { signal }) => {
    skipped += seconds[id] * 1000
    if (skipped > 25_000) throw signal.reason
  }
  const handler = consumer({ schema, repeatable: false, handle })
  const local = await watch((event, context) => {
    skipped = 0
    return handler(event, { ...context, getRemainingTimeInMillis: () => 30_000 - skipped })
  })
  await local.sendAll(['a', 'b'])
  await local.settle()
  expect(local.statuses()).toEqual(['done', 'postponed', 'done'])
})

test.each([{ id: 'exit' }, { id: 'x', parsing: true }])(
  'a blocked message that kills the process (%o) dies in its turn, and the rest wait for it',
  async (body) => {
    const local = await watch(killer, { fifo: true, env: { CRASHES: '1' } })
    const ids = []
    for (const each of [{}, { id: 'a' }, body, { id: 'b' }]) ids.push(await local.send(each, { groupId: 'g' }))
    await local.settle()
    await local.operate({ action: 'discard', ids: [ids[0]], reason: 'It is empty' })
    await local.send({ id: 'other' }, { groupId: 'h' })
    await local.settle()
    const letter = await local.operate({ action: 'show', id: ids[2] })
    expect(letter).toMatchObject({ status: 'open', class: 'crashed', blocking: 1 })
    const done = local.outcomes().flatMap(({ status, subject }) => (status === 'done' ? [subject] : []))
    expect(done.sort()).toEqual(['a', 'other'])
  },
)
