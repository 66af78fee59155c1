import { consumer, RejectedError, route, TransientError } from 'sqs-reprieve'
import { startCloud } from 'sqs-reprieve/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { HOST } from '../../lib/aws/host.ts'
import { schema, watch } from '../scenarios/scene.ts'
import { dying, fulfil, key, onSteps, shop } from './shop.ts'

const order = { id: 'a', amount: 5 }
const patch = [{ op: 'replace', path: '/amount', value: 6 }]

const checked = async (local, id, more) => (await local.replay(id, { dryRun: true, ...more })).letters[0]

test('show and a dry run list the finished steps, and no result', async () => {
  const { local, id } = await dying(order)
  const at = expect.stringMatching(/Z$/)
  expect((await local.show(id)).steps).toEqual([
    { name: 'charge', at },
    { name: 'ship', at },
  ])
  expect(await checked(local, id)).toMatchObject({ outcome: 'would-run', steps: ['charge', 'ship'] })
  await local.replay(id)
  expect((await local.show(id)).steps).toBeUndefined()
})

test.each([true, false])('so they do for a letter that only crashes made (repeatable: %s)', async (repeatable) => {
  const local = await shop((_, { run, crash }) => run('charge').then(crash), { repeatable })
  const id = await local.run(order)
  expect(await local.show(id)).toMatchObject({ class: 'crashed', steps: [{ name: 'charge' }] })
})

test('and for one that died before its first step, after a crash', async () => {
  const local = await shop((_, { run, crash }) => {
    if (local.ran().length > 0) throw new RejectedError()
    return run('charge').then(crash)
  })
  expect((await local.show(await local.run(order))).steps).toMatchObject([{ name: 'charge' }])
})

test('and for one whose later runs all crashed before their first step', async () => {
  const local = await shop((_, { run, crash }) => (local.ran().length > 0 ? crash() : run('charge').then(crash)))
  expect(await local.show(await local.run(order))).toMatchObject({ class: 'crashed', steps: [{ name: 'charge' }] })
})

test('the letter of a handler without steps costs nobody a request for them', async () => {
  const local = await shop(() => Promise.reject(new RejectedError()))
  const made = []
  local.inject({ kind: 'fail', when: (request) => onSteps(request) && made.push(request) })
  const id = await local.run(order)
  await local.show(id)
  await local.replay(id, { dryRun: true })
  await local.replay(id, { patch })
  await local.operate({ action: 'erase', ids: [id], reason: 'Asked to' })
  expect(made).toEqual([])
})

test('nor does the consumer ask for the steps of one that crashed', async () => {
  const local = await shop((_, { crash }) => crash(), { repeatable: false })
  const id = await local.run(order)
  local.handle = () => {}
  await local.replay(id, { force: true })
  expect([local.statuses().at(-1), local.requests().filter(onSteps)]).toEqual(['done', []])
})

describe.each([{ key }, {}])('a fixed replay (%o)', (options) => {
  test.each([{}, { force: true }])('is left until the operator decides about its steps (%o)', async (more) => {
    const { local, id } = await dying(order, options)
    expect(await checked(local, id, { patch, ...more })).toMatchObject({ outcome: 'needs-redo' })
    expect(await local.replay(id, { patch, ...more })).toMatchObject({ taken: 0, leftBecause: { 'needs-redo': 1 } })
  })

  test('runs the steps that redo names with new idempotency keys, and keeps the others', async () => {
    const { local, id } = await dying(order, options)
    expect(await checked(local, id, { patch, redo: ['charge'] })).toMatchObject({ outcome: 'would-run' })
    await local.replay(id, { patch, redo: ['charge'] })
    expect(local.ran()).toEqual(['charge', 'ship', 'mail', 'charge', 'mail'])
    expect(new Set(local.keysOf('charge')).size).toBe(2)
    expect(local.results.at(-1)).toBe('Charged 6')
  })

  test('keeps them all with an empty redo', async () => {
    const { local, id } = await dying(order, options)
    await local.replay(id, { patch, redo: [] })
    expect(local.results).toEqual([{ amount: 5 }, undefined, 'Charged 5'])
  })
})

test('a redo happens once, however often its replay is retried or replayed, and changes no other key', async () => {
  const { local, id } = await dying(order, { policy: { transient: { attempts: 3 } } })
  local.faults = { mail: new TransientError() }
  const run = await local.replay(id, { redo: ['ship'] })
  local.faults = {}
  await local.replay(id)
  expect(local.ran().filter((name) => name !== 'mail')).toEqual(['charge', 'ship', 'ship'])
  expect(['ship', 'mail'].map((name) => new Set(local.keysOf(name)).size)).toEqual([2, 1])
  expect(run.selection).toContain('redoing ship')
  expect((await local.show(id)).history.map(({ redo }) => redo).filter(Boolean)).toEqual([1])
})

test('a redo happens once for the letters of one key that a run replays together', async () => {
  const { local } = await dying(order, { key })
  local.faults = { mail: new RejectedError() }
  await local.run(order)
  await local.operate({ action: 'replay', all: true, redo: ['ship'], tolerance: 1 })
  await local.settle()
  expect(local.ran()).toEqual(['charge', 'ship', 'mail', 'mail', 'ship', 'mail', 'mail'])
})

test("a duplicate's redo does not drop the steps of a forced fix of the same key", async () => {
  const { local, id } = await dying(order, { key })
  local.faults = { mail: new RejectedError() }
  const resent = await local.run(order)
  local.faults = {}
  await local.run(order)
  local.faults = { mail: new RejectedError() }
  await local.replay(id, { patch, force: true })
  await local.replay(resent, { redo: [] })
  local.faults = {}
  await local.replay(id, { force: true })
  expect(local.ran().filter((name) => name === 'charge')).toHaveLength(2)
})

test('a redo that never reached its steps is not carried out by a later replay', async () => {
  const { local, id } = await dying(order)
  local.handle = () => Promise.reject(new RejectedError())
  await local.replay(id, { redo: ['charge'] })
  local.handle = fulfil
  await local.replay(id)
  expect(local.keysOf('charge')).toHaveLength(1)
})

test('a resend that met the steps of other content waits for redo too', async () => {
  const { local } = await dying(order, { key })
  const id = await local.run({ ...order, amount: 6 })
  expect((await local.replay(id)).leftBecause).toEqual({ 'needs-redo': 1 })
  await local.replay(id, { redo: ['charge', 'ship'] })
  expect(local.results.at(-1)).toBe('Charged 6')
})

test('a step whose result was lost returns nothing once a redo has kept it', async () => {
  const seen = []
  const local = await shop(async (_, { run }) => seen.push(await run('charge', () => 1n)))
  const id = await local.run(order)
  expect((await local.show(id)).steps).toMatchObject([{ name: 'charge', resultLost: true }])
  await local.replay(id, { redo: ['charge'] })
  expect(seen).toEqual([])
  await local.replay(id, { redo: [] })
  expect([seen, local.ran()]).toEqual([[undefined], ['charge', 'charge']])
})

test('a misspelt step leaves the letter, and a wrong redo is refused', async () => {
  const { local, id } = await dying(order)
  const reason = 'It has no finished step "shipp" to redo. It has finished: charge, ship.'
  expect((await local.replay(id, { patch, redo: ['shipp'] })).leftLetters).toMatchObject([{ reason }])
  for (const redo of ['ship', [1], [''], Array(1001).fill('a')]) {
    await expect(local.replay(id, { redo })).rejects.toThrow(/"redo.*must be a list of up to 1000 names/)
  }
  await expect(local.replay(id, { redo: [], to: 'other' })).rejects.toThrow('"redo" does not go with "to"')
})

test('a fix of the key leaves the finished steps behind, so it needs force', async () => {
  const { local, id } = await dying(order, { key })
  const patch = [{ op: 'replace', path: '/id', value: 'b' }]
  const repeat = expect.stringContaining('they would all run again')
  expect(await local.replay(id, { patch })).toMatchObject({ leftLetters: [{ outcome: 'needs-force', reason: repeat }] })
  expect(await checked(local, id, { patch, force: true })).toMatchObject({ outcome: 'would-run', warning: repeat })
})

describe('after a deploy that changes the key', () => {
  /** An order has been charged, and has then failed. */
  async function charged(error = new TypeError('A bug'), kitOptions = {}, then = '30m') {
    const charges = []
    const handlerOf = (prefix) => (event, context) =>
      consumer({
        schema,
        key: ({ id }) => prefix + id,
        async handle(_order, { step }) {
          if (prefix === 'old' && local.earlyError) throw local.earlyError
          await step('charge', () => charges.push(prefix))
          if (prefix === 'old' && local.error === 'crash') await context[HOST].exit()
          if (prefix === 'old' && local.error) throw local.error
        },
      })(event, context)
    const local = Object.assign(await watch(handlerOf('old'), kitOptions), { error })
    const id = await local.send(order)
    await local.advance(then)
    const replay = (more = {}) => local.operate({ action: 'replay', ids: [id], ...more })
    return { local, charges, replay, changeKey: () => local.deploy(handlerOf('new')) }
  }
  const needsForce = { leftLetters: [{ outcome: 'needs-force' }] }

  test.each([false, true])('no replay repeats a step (a resend has finished the work: %s)', async (isFinished) => {
    const { local, charges, replay, changeKey } = await charged(undefined, { replayAfterDeploy: true })
    local.error = undefined
    if (isFinished) await local.run(order)
    await changeKey()
    await local.advance('10m')
    expect([charges, await replay()]).toMatchObject([['old'], needsForce])
  })

  test('nor does a replay that was on its way, until it is forced', async () => {
    const { local, charges, replay, changeKey } = await charged()
    await local.operate({ action: 'pause', consumer: local.settings.consumer, for: '5m' })
    await replay({ waitSeconds: 0 })
    await changeKey()
    await local.settle()
    expect([charges, await replay()]).toMatchObject([['old'], needsForce])
    await replay({ force: true })
    await local.settle()
    expect(charges).toEqual(['old', 'new'])
  })

  test('nor does a retry, which becomes a letter', async () => {
    const { local, charges, replay, changeKey } = await charged(new TransientError('Busy', { retryAfter: '1h' }))
    await changeKey()
    await local.settle()
    expect([charges, await replay()]).toMatchObject([['old'], needsForce])
  })

  test('nor does the delivery after a crash', async () => {
    const { local, charges, replay, changeKey } = await charged('crash', {}, '1s')
    await changeKey()
    await local.settle()
    expect([charges, await replay()]).toMatchObject([['old'], needsForce])
  })

  test('nor does a replay that was forced before the deploy', async () => {
    const { local, charges, replay, changeKey } = await charged()
    await local.operate({ action: 'pause', consumer: local.settings.consumer, for: '5m' })
    await replay({ waitSeconds: 0, force: true })
    await changeKey()
    await local.settle()
    expect([charges, await replay()]).toMatchObject([['old'], needsForce])
  })

  test('nor does a resend that died before its first step', async () => {
    const { local, charges, replay, changeKey } = await charged()
    local.earlyError = new RejectedError()
    const ids = [await local.run(order)]
    expect(await replay({ ids, patch: [{ op: 'replace', path: '/id', value: 'b' }] })).toMatchObject(needsForce)
    await changeKey()
    expect((await replay({ ids, dryRun: true })).letters).toMatchObject([{ outcome: 'needs-force', steps: ['charge'] }])
    await replay({ ids })
    await local.settle()
    expect([charges, await replay({ ids })]).toMatchObject([['old'], needsForce])
  })

  test('a message with other content, which had no part in the steps, runs', async () => {
    const { local, charges, replay, changeKey } = await charged()
    local.earlyError = new RejectedError()
    const ids = [await local.run({ ...order, amount: 6 })]
    await changeKey()
    await replay({ ids })
    await local.settle()
    expect(charges).toEqual(['old', 'new'])
  })
})

test('a message that crashed after a step is not ignored once its route is gone', async () => {
  const handlerOf = (type) => (event, context) => {
    const handle = (_order, { step }) => step('charge', () => {}).then(context[HOST].exit)
    return consumer({ routes: { [type]: route({ schema, handle }) }, otherwise: 'ignore' })(event, context)
  }
  const local = await watch(handlerOf('placed'))
  const id = await local.send({ ...order, type: 'placed' })
  await local.advance('1s')
  await local.deploy(handlerOf('paid'))
  await local.settle()
  expect(await local.operate({ action: 'show', id })).toMatchObject({ status: 'open', steps: [{ name: 'charge' }] })
})

test('replayAfterDeploy finds the letters between those that need force', async () => {
  const done = []
  const handlerOf = (prefix) =>
    consumer({
      schema,
      key: ({ id }) => prefix + id,
      policy: { unknown: { attempts: 1 } },
      incident: false,
      async handle({ id }, { step }) {
        if (id !== 'plain') await step('charge', () => {})
        if (prefix === 'old') throw new TypeError('A bug')
        done.push(id)
      },
    })
  const local = await watch(handlerOf('old'), { replayAfterDeploy: true })
  for (const id of [...'abcd', 'plain', ...'efgh']) await local.run({ id })
  await local.deploy(handlerOf('new'))
  await local.advance('10m')
  expect(done).toEqual(['plain'])
})

test('a replay to another consumer needs force once a step has finished', async () => {
  const ran = []
  const handlerOf = (name) =>
    consumer({
      schema,
      async handle({ id }, { step }) {
        if (id === 'charged') await step('charge', () => ran.push(name))
        if (name === 'old') await step('ship', () => Promise.reject(new RejectedError()))
      },
    })
  const cloud = await startCloud({
    consumers: { old: { handler: handlerOf('old') }, next: { handler: handlerOf('next') } },
  })
  onTestFinished(cloud.stop)
  const ids = [await cloud.consumers.old.send({ id: 'charged' }), await cloud.consumers.old.send({ id: 'untouched' })]
  await cloud.settle()
  const first = await cloud.operate({ action: 'replay', ids, to: 'next' })
  expect(first).toMatchObject({ taken: 1, leftLetters: [{ id: ids[0], outcome: 'needs-force' }] })
  await cloud.operate({ action: 'replay', ids: [ids[0]], to: 'next', force: true })
  await cloud.settle()
  expect(ran).toEqual(['old', 'next'])
})
