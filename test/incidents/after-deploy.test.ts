import { ConflictError, consumer, LockedError, RejectedError } from 'sqs-reprieve'
import { startLocal } from 'sqs-reprieve/testing'
import { describe, expect, test } from 'vitest'
import * as z from 'zod'
import { HOST } from '../../lib/aws/host.ts'
import { schema, watch } from '../scenarios/scene.ts'
import { bug, ids, outage } from './outage.ts'

const ON = { replayAfterDeploy: true }

/** Letters that died of `fault`, in the first version. */
async function withLetters(each, fault = bug, options = {}, kitOptions = {}) {
  const local = await outage(fault, { incident: false, ...options }, { ...ON, ...kitOptions })
  const idOf = {}
  for (const id of each) idOf[id] = await local.run({ id }, kitOptions.fifo ? { groupId: id[0] } : undefined)
  const replaysOf = async () => (await local.list({ status: 'any' })).map(({ replays }) => replays)
  return Object.assign(local, { idOf, replaysOf })
}

describe('replayAfterDeploy', () => {
  test('finishes all 14 messages of a 40-minute bad deploy within 5 minutes of the fix', async () => {
    const local = await outage(bug, {}, ON)
    await local.trickle(ids(14), '3m')
    await local.deployWith(undefined, { version: 'v2' })
    await local.advance('5m')
    expect(local.done.sort()).toEqual(ids(14).sort())
    const { runs } = await local.operate({ action: 'runs' })
    expect(runs).toMatchObject([
      { by: 'reprieve', reason: 'Version v2 has fixed this group', taken: 8 },
      { by: 'reprieve', reason: 'A trial of version v2', taken: 1 },
    ])
    const [{ id }] = await local.list({ status: 'resolved' })
    const { history } = await local.operate({ action: 'show', id })
    expect(history[1]).toMatchObject({ event: 'replayed', by: 'reprieve', verified: true })
  })

  test('is off by default', async () => {
    const local = await withLetters(['a'], bug, {}, { replayAfterDeploy: undefined })
    await local.deployWith(undefined)
    await local.operate({ action: 'tick' })
    await local.settle()
    expect(local.done).toEqual([])
  })

  test('tries one letter of a group that is not fixed, and leaves the rest until the next version', async () => {
    const faults = { a: bug, b: () => new RangeError('Invalid time value') }
    const local = await withLetters([...ids(3, 'a'), ...ids(3, 'b')], ({ id }) => faults[id[0]]())
    await local.deployWith(({ id }) => id[0] === 'b' && faults.b())
    await local.settle()
    expect([local.done.sort(), await local.replaysOf()]).toEqual([ids(3, 'a'), [1, 1, 1, 1, 0, 0]])
    await local.deployWith(undefined)
    await local.settle()
    expect(local.done).toHaveLength(6)
  })

  test('does not try a letter on a version that it has died in, as after a rollback', async () => {
    const local = await withLetters(['a'])
    for (const version of ['v2', 'local', 'v2']) {
      await local.deployWith(bug, { version })
      await local.settle()
    }
    expect(await local.replaysOf()).toEqual([1])
  })

  test('leaves what needs a decision, what an operator has had a hand in, and what is too old', async () => {
    const errors = { rejected: new RejectedError(), conflict: new ConflictError() }
    const fault = ({ id }) => errors[id] ?? bug()
    const local = await withLetters(
      ['old'],
      fault,
      { policy: { unknown: { wait: ['5s', '2m'] } } },
      { replayAfterDeploy: { maxAge: '1h' } },
    )
    await local.advance('1h')
    const [restored, fixed] = [await local.run({ id: 'restored' }), await local.run({ id: 'fixed' })]
    await local.operate({ action: 'discard', ids: [restored], reason: 'By mistake' })
    await local.operate({ action: 'restore', ids: [restored] })
    await local.operate({ action: 'replay', ids: [fixed], body: '{"id":"fixed","more":1}' })
    const givenUp = await local.send({ id: 'given-up' })
    await local.advance('10s')
    await local.operate({ action: 'give-up', ids: [givenUp] })
    await local.sendAll(['rejected', 'conflict', ...ids(2)])
    await local.settle()

    await local.deployWith(undefined)
    await local.settle()
    expect([local.done.sort(), await local.dead()]).toEqual([ids(2), 6])
  })

  test('leaves a letter whose handler is not repeatable and may have run', async () => {
    const fault = ({ id }) => (id === 'harmless' ? new LockedError() : bug())
    const local = await withLetters(['a', 'harmless'], fault, {
      repeatable: false,
      policy: { locked: { attempts: 1 } },
    })
    await local.deployWith(undefined)
    await local.settle()
    expect(local.done).toEqual(['harmless'])
  })

  test.each([
    ['block', ['a0', 'a1', 'b0']],
    ['skip', []],
  ])('takes a FIFO letter only if it blocks its group (%s)', async (whenDead, done) => {
    const local = await withLetters(['a0', 'a1', 'b0'], bug, { whenDead }, { fifo: true })
    await local.deployWith(undefined)
    await local.settle()
    expect(local.done).toEqual(done)
  })

  test('leaves a group whose trial is discarded by the policy, or by an operator', async () => {
    const policy = { rejected: { giveUp: 'discard' } }
    const local = await withLetters(ids(4), bug, { policy })
    await local.deployWith(() => new RejectedError())
    await local.settle()
    expect(await local.dead()).toBe(3)
    await local.deployWith(() => new LockedError())
    await local.advance('90s')
    await local.operate({ action: 'discard', where: { status: 'replaying' }, reason: 'Not now' })
    local.fault = undefined
    await local.settle()
    expect([local.done, await local.dead()]).toEqual([[], 2])
  })

  test('does not let one poison letter hold its group back in every version', async () => {
    const local = await withLetters(ids(3))
    for (const version of ['v2', 'v3']) {
      await local.deployWith(({ id }) => id === 'm0' && bug(), { version })
      await local.settle()
    }
    expect(local.done.sort()).toEqual(['m1', 'm2'])
  })

  test('replays a letter that is collected only after its group has had its run', async () => {
    const local = await withLetters(ids(4))
    const mend = local.inject({ kind: 'deny', when: ({ input }) => String(input.Key).includes(local.idOf.m2) })
    await local.deployWith(undefined)
    await local.advance('5m')
    expect(local.done).toHaveLength(3)
    mend()
    await local.settle()
    expect(local.done).toHaveLength(4)
  })

  test('notices within the hour a version that came and went between two ticks', async () => {
    const local = await withLetters([])
    await local.deployWith(undefined, { version: 'good' })
    await local.advance('20m')
    await local.deployWith(bug, { version: 'bad' })
    await local.sendAll(ids(2))
    await local.advance('40s')
    await local.deployWith(undefined, { version: 'good' })
    await local.advance('45m')
    expect(local.done.sort()).toEqual(ids(2))
  })

  test('does not work through a long line of stale letters one a minute', async () => {
    const versioned = { subject: ({ id }) => id[0], version: ({ id }) => Number(id.slice(1)) }
    const local = await withLetters([...ids(10), 'x1'], bug, versioned)
    local.fault = undefined
    await local.run({ id: 'm99' })
    await local.deployWith(undefined)
    await local.advance('4m')
    expect([local.done, await local.dead()]).toEqual([['m99', 'x1'], 0])
  })

  test('takes a duplicate for no proof', async () => {
    const local = await withLetters(ids(4), bug, { key: ({ id }) => id })
    local.fault = undefined
    await local.run({ id: 'm0' })
    await local.deployWith(bug)
    await local.settle()
    expect(await local.replaysOf()).toEqual([1, 0, 0, 1])
  })

  test.each([
    ['succeeds', undefined, bug, 3],
    ['dies', bug, undefined, 0],
  ])('tries again if a trial %s in the old code', async (_, oldFault, newFault, left) => {
    const local = await withLetters(ids(4))
    const codeWith = (fault) => consumer({ schema, incident: false, handle: () => fault && Promise.reject(fault()) })
    const [oldCode, newCode] = [codeWith(oldFault), codeWith(newFault)]
    const switchesAt = local.now() + 120_000 - (oldFault ? 0 : 59_000)
    let deliveries = 0
    await local.deploy((event, context) => {
      const isOld = oldFault ? local.now() < switchesAt : deliveries++ === 0
      const env = { ...context[HOST].env, ...(isOld && { REPRIEVE_CONSUMER_VERSION: 'local' }) }
      return (isOld ? oldCode : newCode)(event, { ...context, [HOST]: { ...context[HOST], env } })
    })
    await local.settle()
    expect(await local.dead()).toBe(left)
    expect((await local.replaysOf()).filter((replays) => replays === 0)).toHaveLength(oldFault ? 0 : 2)
  })

  test('replays invalid letters once the schema takes them, and sends none before', async () => {
    const done = []
    const codeWith = (id) => consumer({ schema: z.object({ id }), handle: (event) => done.push(event.id) })
    const local = await watch(codeWith(z.string()), ON)
    await local.sendAll([1, 2, 3])
    await local.settle()
    await local.deploy(codeWith(z.string()))
    await local.settle()
    expect((await local.operate({ action: 'runs' })).runs).toMatchObject([{ taken: 0 }])
    await local.deploy(codeWith(z.int()))
    await local.settle()
    expect(done.sort()).toEqual([1, 2, 3])
  })

  test('waits out a pause, and an outage of its own services', async () => {
    const local = await withLetters(ids(3))
    await local.operate({ action: 'pause', consumer: 'consumer', for: '1h' })
    const mend = local.inject({ kind: 'deny', when: ({ service }) => service === 's3' })
    await local.deployWith(undefined)
    await local.advance('20m')
    mend()
    await local.advance('45m')
    expect(local.done.sort()).toEqual(ids(3))
  })

  test('costs one read a tick once it is over', async () => {
    const local = await withLetters(['a'])
    await local.deployWith(undefined)
    await local.settle()
    const seen = []
    local.inject({ kind: 'deny', when: (request) => void seen.push(JSON.stringify(request)) })
    await local.operate({ action: 'tick' })
    expect(seen.filter((request) => /:deploy#|"sqs"/.test(request))).toHaveLength(1)
  })
})

describe('the test kit', () => {
  const handler = consumer({ schema, handle() {} })

  test.each([
    ['yes', 'replayAfterDeploy, unless true or false, must be an object'],
    [{ maxage: '1h' }, 'Did you mean "maxAge"?'],
    [{ maxAge: 24 }, 'replayAfterDeploy.maxAge is 24, which is not a duration'],
    [{ maxAge: '31d' }, 'replayAfterDeploy.maxAge is 31d. Give from 1m to 30d'],
  ])('refuses replayAfterDeploy: %j', (replayAfterDeploy, message) =>
    expect(startLocal(handler, { replayAfterDeploy })).rejects.toThrow(message),
  )

  test('deploy() makes up a version, and keeps the old code if the new is refused', async () => {
    const local = await watch(handler)
    await local.deploy(handler)
    const { consumerVersion } = local.settings
    expect(consumerVersion).toMatch(/^[\da-f]{12}$/)
    await expect(local.deploy(undefined)).rejects.toThrow("deploy()'s handler is undefined")
    await expect(local.deploy(handler, { version: '' })).rejects.toThrow('Give 1 to 100 characters')
    await expect(local.deploy('no-such-file.ts')).rejects.toThrow('no-such-file.ts')
    await local.run({ id: 'a' })
    expect([local.statuses(), local.settings.consumerVersion]).toEqual([['done'], consumerVersion])
  })
})
