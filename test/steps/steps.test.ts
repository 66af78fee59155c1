import { consumer, RejectedError, route, TransientError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { refused } from '../incidents/outage.ts'
import { schema, watch } from '../scenarios/scene.ts'
import { dying, fulfil, isRecord, key, LEDGERS, onSteps, shop, sleep } from './shop.ts'

const order = { id: 'a', amount: 5 }

describe.each(Object.entries(LEDGERS))('with the ledger %s', (_, ledger) => {
  test.each([false, true])('an outage, a death, a resend and a replay repeat no step (FIFO: %s)', async (fifo) => {
    const local = await shop(fulfil, { ledger, key, whenDead: 'skip' }, { fifo })
    local.faults = { mail: refused() }
    const id = await local.send(order, { groupId: 'g' })
    await local.advance('30m')
    local.faults = { mail: new RejectedError() }
    await local.settle()
    await local.run(order, { groupId: 'g' })
    expect(await local.causes()).toHaveLength(2)
    local.faults = {}
    await local.replay(id)
    await local.run(order, { groupId: 'g' })

    expect(local.ran().filter((name) => name !== 'mail')).toEqual(['charge', 'ship'])
    expect(local.keysOf('mail').length).toBeGreaterThan(5)
    expect(new Set(local.keysOf('mail')).size).toBe(1)
    expect(local.results).toEqual([{ amount: 5 }, undefined, 'Charged 5'])
    expect(local.statuses().slice(-2)).toEqual(['done', 'duplicate'])
    expect(await local.stored()).toEqual([expect.not.objectContaining({ steps: expect.anything() })])
  })

  test('a step costs one write, its attempt two more, and its message one', async () => {
    const local = await shop(() => {}, { ledger, key })
    await local.run({ id: 'without' })
    const without = local.requests().length
    expect(local.requests().filter(onSteps)).toEqual([])
    local.handle = fulfil
    await local.run(order)
    expect(local.requests().length - 2 * without).toBe(3 + 2 + 1)

    local.faults = { mail: new RejectedError() }
    await local.run({ id: 'b' })
    expect(local.requests().filter(onSteps)).toHaveLength(3 + 2 + (2 + 2))
  })

  test('a crash repeats only the step that it cut off, with the same idempotency key', async () => {
    const local = await shop(
      async (_, { run, crash }) => {
        await run('charge')
        await run('ship', () => local.keysOf('ship').length === 1 && crash())
      },
      { ledger },
    )
    await local.run(order)
    expect(local.ran()).toEqual(['charge', 'ship', 'ship'])
    expect(new Set(local.keysOf('ship')).size).toBe(1)
    expect(local.statuses().at(-1)).toBe('done')
  })

  test("other content under the key is a conflict, and gets none of the first's results", async () => {
    const told = []
    const local = await shop(fulfil, { ledger, key, policy: { conflict: { fallback: () => told.push('fallback') } } })
    local.faults = { mail: new RejectedError() }
    await local.run(order)
    local.faults = {}
    await local.run({ ...order, amount: 500 })
    expect((await local.causes())[1]).toMatchObject({ class: 'conflict', error: { name: 'StepConflict' } })
    expect([local.ran(), told]).toEqual([['charge', 'ship', 'mail'], []])
  })
})

test('other content is no conflict while no step has finished, and has its own idempotency key', async () => {
  const local = await shop(fulfil, { key })
  local.faults = { charge: new RejectedError() }
  await local.run(order)
  local.faults = { mail: new RejectedError() }
  await local.run({ ...order, amount: 6 })
  local.faults = {}
  await local.run({ ...order, amount: 6 })
  expect(local.results.at(-1)).toBe('Charged 6')
  expect(new Set(local.keysOf('charge')).size).toBe(2)
})

test('a resend with the same fingerprint goes on from the first, with its idempotency keys', async () => {
  const local = await shop(fulfil, { key, fingerprint: ({ amount }) => amount })
  local.faults = { ship: new RejectedError() }
  await local.run({ ...order, sentAt: 1 })
  local.faults = {}
  await local.run({ ...order, sentAt: 2 })
  expect(local.ran()).toEqual(['charge', 'ship', 'ship', 'mail'])
  expect(new Set(local.keysOf('ship')).size).toBe(1)
})

test('each key, route and step has its own UUID', async () => {
  const keys = []
  async function handle(_, { step }) {
    for (const name of ['one', 'two']) await step(name, ({ idempotencyKey }) => keys.push(idempotencyKey))
    throw new RejectedError()
  }
  const routes = { paid: route({ schema, handle }), refunded: route({ schema, handle }) }
  const local = await watch(consumer({ key, routes }))
  for (const id of ['a', 'b']) for (const type of ['paid', 'refunded']) await local.run({ id, type })
  expect(new Set(keys).size).toBe(8)
  for (const each of keys) expect(each).toMatch(/^[\da-f]{8}-[\da-f]{4}-5[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/)
})

test('an idempotency key and a row are the same in every release, since a retry may outlast a deploy', async () => {
  const { local } = await dying(order, { key })
  const [{ pk }] = await local.stored()
  expect([pk.S, ...local.keysOf('charge')]).toMatchInlineSnapshot(`
    [
      "consumer#steps#1ad98cfc6e0ed6f94ecdf9ff7b9652b7",
      "b0455220-3def-58e2-8afc-7f6ef50825e6",
    ]
  `)
})

test('a result passes through JSON, on the first run as on a retry', async () => {
  const values = [
    undefined,
    null,
    '',
    0,
    false,
    'a\n"\u2028\ud800😀',
    { at: new Date(0), gone: undefined },
    [new Map()],
  ]
  const seen = []
  const local = await shop(async (_, { run, attempt }) => {
    seen.push(await Promise.all(values.map((value, index) => run(`line\n${index}`, () => value))))
    if (attempt === 1) throw new TransientError()
  })
  await local.run(order)
  const expected = [...values.slice(0, 6), { at: '1970-01-01T00:00:00.000Z' }, [{}]]
  expect(seen).toStrictEqual([expected, expected])
  expect(local.ran()).toHaveLength(values.length)
})

describe('a handler', () => {
  test("that catches a step's own error goes on, and that step is not recorded", async () => {
    const local = await shop(async (_, { run, attempt }) => {
      await run('mail').catch(() => {})
      await run('ship')
      if (attempt === 1) throw new TransientError()
    })
    local.faults = { mail: refused() }
    await local.run(order)
    expect([local.ran(), local.statuses()]).toEqual([
      ['mail', 'ship', 'mail'],
      ['held', 'done'],
    ])
  })

  test('that throws while a step is running has that step recorded, and starts no other', async () => {
    const local = await shop((_, { run }) =>
      Promise.all([run('mail'), run('charge', () => sleep(20)).then(() => run('ship'))]),
    )
    local.faults = { mail: new RejectedError() }
    const id = await local.run(order)
    expect(local.ran()).toEqual(['mail', 'charge'])
    local.faults = {}
    await local.replay(id)
    expect(local.ran()).toEqual(['mail', 'charge', 'mail', 'ship'])
  })

  test('may defer inside a step or after one', async () => {
    const waits = ['1m', '2m']
    const local = await shop(async (_, { run, defer }) => {
      await run('charge', () => waits.length === 2 && defer(waits.shift()))
      if (waits.length === 1) defer(waits.shift())
      await run('ship')
    })
    await local.run(order)
    expect(local.ran()).toEqual(['charge', 'charge', 'ship'])
    expect(local.statuses()).toEqual(['deferred', 'deferred', 'done'])
  })

  test.each([
    ['its fallback', {}, { rejected: { fallback: () => 'done' } }],
    ['a retry that calls no step', { retry: true }, { rejected: { attempts: 2 } }],
  ])('that is finished by %s leaves no results', async (_, { retry }, policy) => {
    const local = await shop((event, context) => (retry && context.attempt > 1) || fulfil(event, context), { policy })
    local.faults = { mail: new RejectedError() }
    await local.run(order)
    expect(local.statuses().at(-1)).toBe('done')
    expect(JSON.stringify(await local.stored())).not.toMatch(/charge|amount/)
  })
})

describe('with repeatable: false', () => {
  test('a failure makes a letter, and its replay skips the finished steps', async () => {
    const local = await shop(fulfil, { repeatable: false })
    local.faults = { ship: refused() }
    const id = await local.run(order)
    expect(await local.causes()).toMatchObject([{ why: 'not-repeatable' }])
    local.faults = {}
    await local.replay(id)
    expect(local.ran()).toEqual(['charge', 'ship', 'ship', 'mail'])
  })

  test('one step that says nothing happened does not have another retried', async () => {
    const local = await shop((_, { run }) => Promise.all([run('mail'), run('charge')]), { repeatable: false })
    local.faults = { mail: new TransientError(), charge: refused() }
    await local.run(order)
    expect(await local.causes()).toMatchObject([{ why: 'not-repeatable', error: { code: 'ECONNREFUSED' } }])
    expect(local.ran()).toEqual(['mail', 'charge'])
  })
})

describe('when the table fails', () => {
  test('a lost answer to each write repeats nothing', async () => {
    const local = await shop()
    const seen = new Set()
    const isFirstTry = (request) => onSteps(request) && seen.size < seen.add(JSON.stringify(request.input)).size
    local.inject({ kind: 'lose-response', when: isFirstTry })
    await local.run(order)
    expect([seen.size, local.ran(), local.statuses()]).toEqual([5, ['charge', 'ship', 'mail'], ['done']])
  })

  test('a record is tried again', async () => {
    const local = await shop()
    local.inject({ kind: 'fail', when: isRecord, times: 30 })
    await local.run(order)
    expect([local.ran(), local.statuses()]).toEqual([['charge', 'ship', 'mail'], ['done']])
  })

  test('a record that cannot be written stops the handler, spends no attempt, and goes with the release', async () => {
    const attempts = []
    const local = await shop(async (_, { run, attempt }) => {
      attempts.push(attempt)
      for (const name of ['charge', 'ship']) await run(name).catch(() => {})
    })
    local.inject({ kind: 'deny', when: isRecord, times: 1 })
    await local.run(order)
    expect([local.ran(), local.statuses(), attempts]).toEqual([
      ['charge', 'ship'],
      ['postponed', 'done'],
      [1, 1],
    ])
  })

  test('no step runs before its row has been taken', async () => {
    const local = await shop()
    const heal = local.inject({ kind: 'fail', when: onSteps })
    await local.send(order)
    await local.advance('1m')
    expect([local.ran(), new Set(local.statuses())]).toEqual([[], new Set(['postponed'])])
    heal()
    await local.settle()
    expect(local.ran()).toEqual(['charge', 'ship', 'mail'])
  })
})
