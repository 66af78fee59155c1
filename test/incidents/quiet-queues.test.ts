import { describe, expect, test } from 'vitest'
import { HOUR } from '../../lib/settings.ts'
import { bug, ids, NO_LEDGER, outage, parked, refused, timedOut } from './outage.ts'

describe('an outage on a quiet queue', () => {
  test('of 4 hours leaves 3 FIFO groups of 20 done within 20 minutes, in order', async () => {
    const local = await outage(refused, NO_LEDGER, { fifo: true })
    for (const [index, id] of ids(60).entries()) await local.send({ id }, { groupId: `g${index % 3}` })
    await local.advance('4h')
    local.fault = undefined
    await local.advance('20m')
    const inGroup = (all, group) => all.filter((id) => id.slice(1) % 3 === group)
    for (const group of [0, 1, 2]) expect(inGroup(local.done, group)).toEqual(inGroup(ids(60), group))
  })

  test.each([10, 1])('does not kill a FIFO message that another waits behind, in batches of %i', async (batchSize) => {
    const local = await outage(refused, NO_LEDGER, { fifo: true, batchSize })
    await local.sendAll(['first', 'second'], { groupId: 'g' })
    await local.advance('3h')
    local.fault = undefined
    await local.settle()
    expect(local.done).toEqual(['first', 'second'])
  })

  test('of 6 hours, with one message in 30 minutes, kills none', async () => {
    const local = await outage(refused)
    await local.trickle(ids(12), '30m')
    local.fault = undefined
    await local.advance('16m')
    expect(local.done.sort()).toEqual(ids(12).sort())
    expect(await local.status()).toMatchObject({ allClear: true })
  })

  test.each([false, true])('still kills a message that fails alone (FIFO: %s)', async (fifo) => {
    const local = await outage(refused, {}, { fifo })
    await local.run({ id: 'alone' }, { groupId: 'g' })
    expect(await local.causes()).toMatchObject([{ attempts: 20, why: 'exhausted' }])
    expect(local.minutes()).toBeLessThan(180)
  })

  test('spares the message that comes within an hour of that death', async () => {
    const local = await outage(refused)
    await local.run({ id: 'first' })
    await local.advance('50m')
    await local.send({ id: 'second' })
    await local.advance('3h')
    expect(await local.status()).toMatchObject({ incidents: [{ waiting: 1 }], consumers: [{ letters: { open: 1 } }] })
  })

  test('of one customer spares its two messages, though most retries of the others succeed', async () => {
    const isDown = ({ id }) => id.startsWith('a') || local.callsOf(id).length === 1
    const local = await outage((event) => isDown(event) && refused(), NO_LEDGER)
    await local.trickle(ids(20, 'early'), '5s')
    await local.sendAll(ids(2, 'a'))
    for (let round = 0; round < 18; round++) await local.trickle(ids(8, `b${round}-`), '75s')
    expect(await local.status()).toMatchObject({ incidents: [{ waiting: 2 }], consumers: [{ letters: { open: 0 } }] })
  })

  test.each([false, true])('survives half an hour of an error that no rule knows (FIFO: %s)', async (fifo) => {
    const local = await outage(refused, NO_LEDGER, { fifo })
    for (const id of ids(5)) await local.send({ id }, { groupId: id })
    await local.advance('3h')
    local.fault = bug
    await local.advance('30m')
    local.fault = undefined
    await local.settle()
    expect(local.done.sort()).toEqual(ids(5))
  })

  test('survives errors of which every fifth is one that no rule knows', async () => {
    const local = await parked(12, refused, NO_LEDGER)
    local.fault = () => (local.calls.length % 5 === 0 ? bug() : refused())
    await local.advance('2h')
    local.fault = undefined
    await local.settle()
    expect(local.done).toHaveLength(12)
  })

  test('of timeouts does not kill two versions of one subject, though only the newer is being tried', async () => {
    const local = await outage(timedOut, { subject: () => 'one', version: ({ id }) => Number(id.slice(1)) })
    await local.trickle(ids(2), '1m')
    await local.advance('4h')
    local.fault = undefined
    await local.settle()
    expect([local.done, await local.dead()]).toEqual([['m1'], 0])
  })

  test('kills no message because the table cannot say whether it is alone', async () => {
    const local = await outage(refused)
    await local.sendAll(ids(2))
    local.inject({
      kind: 'deny',
      when: ({ by, input }) => by === 'consumer' && JSON.stringify(input).includes('#incident'),
    })
    await local.advance('3h')
    expect(local.depths().deadLetterQueue + (await local.dead())).toBe(0)
  })
})

describe('a bad deploy on a quiet queue', () => {
  test('of 3 minutes, with one message in 5 seconds, kills at most the first 10', async () => {
    const local = await outage(bug)
    await local.trickle(ids(36), '5s')
    await local.deployWith(undefined)
    await local.settle()
    expect(ids(36).filter((id) => !local.done.includes(id))).toEqual(ids(4))
  })

  test('of 40 minutes, with one message in 3 minutes and after: 2, kills 1', async () => {
    const local = await outage(bug, { incident: { after: 2 } })
    await local.trickle(ids(14), '3m')
    await local.deployWith(undefined)
    await local.settle()
    expect(local.done.sort()).toEqual(ids(14).slice(1).sort())
  })

  test.each([
    ['a success', ['healthy'], '1m'],
    ['an hour', [], '61m'],
  ])('is not made up of two poison messages with %s between them', async (_, between, gap) => {
    const local = await outage(({ id }) => id !== 'healthy' && bug(), { incident: { after: 2 } })
    await local.run({ id: 'first' })
    await local.advance(gap)
    await local.sendAll(between)
    await local.run({ id: 'second' })
    expect(await local.list({})).toMatchObject([{ attempts: 3 }, { attempts: 3 }])
    expect(local.statuses()).not.toContain('parked')
  })
})

describe('an incident ends with its cause', () => {
  test('20 poison messages that were parked in a 3-minute outage die after about an hour', async () => {
    const local = await parked(20)
    await local.advance('2m')
    local.fault = bug
    await local.settle()
    expect(await local.causes()).toHaveLength(20)
    expect(local.calls.at(-1).at / HOUR).toBeGreaterThan(1)
    expect(local.calls.at(-1).at / HOUR).toBeLessThan(1.35)
  })

  test('a trickle of poison does not keep it open once a bad deploy is fixed', async () => {
    const local = await parked(12, bug)
    await local.deployWith(({ id }) => id.startsWith('poison') && bug())
    await local.trickle(
      ids(45).flatMap((id) => [`poison-${id}`, `healthy-${id}`]),
      '1m',
    )
    expect((await local.status()).incidents).toEqual([])
    expect(local.callsOf('poison-m44')).toHaveLength(3)
  })

  test('after a 25-hour pause, a dependency that takes 10 calls a second kills none', async () => {
    const local = await parked(40)
    await local.operate({ action: 'pause', consumer: local.settings.consumer, for: '25h' })
    const secondOf = ({ at }) => Math.floor(at / 1000)
    const callsInLastSecond = () => local.calls.filter((call) => secondOf(call) === secondOf(local.calls.at(-1))).length
    local.fault = () => callsInLastSecond() > 10 && refused()
    await local.settle()
    expect(local.done.sort()).toEqual(ids(40).sort())
  })

  test('own tries that are due together go in waves, though none succeeds', async () => {
    const local = await parked(100, refused, NO_LEDGER)
    await local.operate({ action: 'pause', consumer: local.settings.consumer, for: '2h' })
    const before = local.calls.length
    await local.advance('122m')
    const tries = local.calls.slice(before)
    expect(new Set(tries.map(({ id }) => id)).size).toBe(100)
    expect(Math.max(...tries.map(({ at }) => tries.filter((other) => other.at === at).length))).toBe(10)
  })
})
