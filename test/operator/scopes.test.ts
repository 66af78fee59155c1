import { consumer, LockedError } from 'sqs-reprieve'
import { startCloud } from 'sqs-reprieve/testing'
import { expect, onTestFinished, test } from 'vitest'
import { ACTIONS } from '../../lib/operator/actions/actions.ts'
import { idsUpTo, openShop, schema } from './shop.ts'

/** Both consumers have letters, and `secret` has a run that is still going. */
async function twoTeams() {
  const shop = await openShop({ others: ['secret'] })
  const own = await shop.kill(['o-1', 'o-2'])
  const ids = await shop.kill(idsUpTo(4, 'hidden'), {}, shop.consumers.secret)
  const { runId } = await shop.ask({ action: 'replay', ids: ids.slice(1), rate: 0.01, waitSeconds: 0 })
  await shop.ask({})
  const { group } = await shop.show(ids[0])
  return { shop, own, other: { id: ids[0], ids, runId, group, consumer: 'secret' } }
}

/** Each action, with each field that it has which can name something of the other team's. New actions join by themselves. */
function* requestsAimedAt({ id, runId, group, consumer }, ownId) {
  const wheres = [{ consumer }, { group }, { subject: 'hidden-0' }, { text: id }, { run: runId }, { status: 'any' }]
  const aims = [
    ...[{}, { id }, { ids: [id] }, { all: true }, { runId }, { restOf: runId }, { consumer }],
    ...[{ ids: [ownId], to: consumer }, { all: true, runId }, { settled: true }, { limit: 1 }],
    ...wheres.map((where) => ({ where })),
  ]
  const needed = [{}, { reason: 'test' }, { for: '1h' }]
  for (const [action, { schema }] of Object.entries(ACTIONS)) {
    for (const aim of aims) {
      const fields = needed.map((more) => ({ ...aim, ...more })).find((each) => schema.safeParse(each).success)
      if (fields && 'dryRun' in schema.shape) yield { action, ...fields, dryRun: true }
      if (fields) yield { action, ...fields }
    }
  }
}

const rowsOf = async (shop, pattern) => (await shop.everythingStored()).split('\n').filter((line) => pattern.test(line))

test("one team can neither see nor touch another's letters, counts, groups or runs, by any action or id", async () => {
  const { shop, own, other } = await twoTeams()
  const { operate } = shop.grant('operate', { consumers: ['orders'] })
  const theirs = new RegExp(`"secret#|letters/secret/|:run#${other.runId}`)
  const before = await rowsOf(shop, theirs)
  // Reading comes first, since the team's own runs will quote the filters that it sent.
  const changes = ({ action }) => Number(ACTIONS[action].effect === 'changes')
  const requests = [...requestsAimedAt(other, own[0])].sort((a, b) => changes(a) - changes(b))

  for (const request of requests) {
    const answer = await operate(request).then(JSON.stringify, (error) => error.message)
    const cursor = Buffer.from(/"next":"(?:\w+\.)?([^"]*)/.exec(answer)?.[1] ?? '', 'base64url')
    const unasked = ['secret', 'hidden', other.group, other.runId, ...other.ids].filter(
      (word) => !JSON.stringify(request).includes(word),
    )
    for (const word of unasked) expect.soft(answer + cursor, JSON.stringify(request)).not.toContain(word)
    if (request.action === 'count' && request.where?.status !== 'any' && request.where) {
      expect.soft(answer, JSON.stringify(request)).not.toMatch(/"count":[1-9]/)
    }
  }

  expect(new Set(requests.map(({ action }) => action))).toEqual(new Set(Object.keys(ACTIONS)))
  expect(before.length).toBeGreaterThan(8)
  expect(await rowsOf(shop, theirs)).toEqual(before)
})

test('a reader changes nothing, by any action', async () => {
  const { shop, own, other } = await twoTeams()
  const { operate } = shop.grant('read')
  const letters = /#message#|letters\/|runs\/|"pk":\{"S":":(?!run#|day#|consumer#|group#|journal#)/
  const before = await rowsOf(shop, letters)

  for (const request of requestsAimedAt(other, own[0])) {
    const refusal = await operate(request).then(
      () => undefined,
      ({ name }) => name,
    )
    const changes = !request.dryRun && !ACTIONS[request.action].effect.startsWith('reads')
    expect.soft(refusal === 'NotAllowed', JSON.stringify(request)).toBe(changes)
  }

  expect(await rowsOf(shop, letters)).toEqual(before)
  expect(await operate({ action: 'progress', runId: other.runId })).toMatchObject({ state: 'running' })
  expect(await operate({ action: 'show', id: other.id })).toMatchObject({ body: '{"id":"hidden-0"}' })
})

test('status says what the grant allows, counts only its consumers, and suggests only what it may do', async () => {
  const { shop } = await twoTeams()
  const status = await shop.grant('read', { consumers: ['orders'] }).operate()
  expect(status).toMatchObject({ access: { operate: false, consumers: ['orders'] }, runs: [], groups: [{ count: 2 }] })
  expect(status.summary).toMatch(/^2 open letters;/)
  expect(status.howToGoOn.map(({ send }) => send.dryRun ?? send.action)).toEqual(['list', 'show', true])
  expect((await shop.operate()).access).toEqual({ operate: true })
})

test("a team's run keeps its scope when Scheduler wakes it, and leaves everyone's counts right", async () => {
  const shop = await openShop({ others: ['secret'] })
  await shop.kill(idsUpTo(3))
  await shop.kill(idsUpTo(2, 'hidden'), {}, shop.consumers.secret)
  await shop.ask({ action: 'list', where: { consumer: 'secret' } })
  shop.mend()
  const { operate } = shop.grant('operate', { consumers: ['orders'] })

  const { runId } = await operate({ action: 'replay', all: true, rate: 0.1, waitSeconds: 0 })
  await shop.settle()

  expect(shop.done().sort()).toEqual(idsUpTo(3))
  expect((await operate({ action: 'runs' })).runs).toMatchObject([{ runId, state: 'finished', total: 3 }])
  await operate()
  expect((await shop.ask({})).consumers.map(({ letters }) => [letters.open, letters.resolved])).toEqual([
    [0, 3],
    [2, 0],
  ])
})

test("a team's erasure leaves other teams' runs alone, whatever it searched for", async () => {
  const { shop, other } = await twoTeams()
  const { runId } = await shop.ask({ action: 'discard', ids: [other.id], reason: 'No such product' })
  const erase = { action: 'erase', where: { text: 'product' }, reason: 'test' }
  expect(await shop.grant('operate', { consumers: ['orders'] }).operate(erase)).toMatchObject({ count: 2, pending: 0 })
  expect(await shop.ask({ action: 'progress', runId })).toMatchObject({ reason: 'No such product' })
})

test("a team's erasure says that it has not reached a copy that was moved to another team", async () => {
  const shop = await openShop({ others: ['secret'] })
  const [id] = await shop.kill(['o-1'])
  await shop.ask({ action: 'replay', ids: [id], to: 'secret' })
  await shop.settle()
  const erase = { action: 'erase', ids: [id], reason: 'test' }

  const { count, remains } = await shop.grant('operate', { consumers: ['orders'] }).operate(erase)
  expect([count, remains.join()]).toEqual([1, expect.stringContaining('outside your grant')])
  expect((await shop.show(id)).body).toBe('{"id":"o-1"}')
  expect((await shop.operate(erase)).remains.join()).not.toContain('outside your grant')
})

test("a team steers its own retries, pause and watched queue, and none of another's", async () => {
  const locked = { handler: consumer({ schema, handle: () => Promise.reject(new LockedError()) }) }
  const failing = { handler: () => Promise.reject(new Error('No')) }
  const cloud = await startCloud({
    consumers: { orders: locked, secret: locked },
    watched: { billing: failing, 'secret-watched': failing },
  })
  onTestFinished(cloud.stop)
  const queues = [cloud.consumers.orders, cloud.consumers.secret, ...Object.values(cloud.watched)]
  const [retrying, theirRetrying, dead, theirDead] = await Promise.all(queues.map((each) => each.send({ id: 'a' })))
  await cloud.advance('210s')
  await cloud.operate({ action: 'pause', consumer: 'secret', for: '1h' })
  const { operate } = cloud.grant('operate', { consumers: ['orders', 'billing'] })

  const status = await operate()
  expect(status.consumers).toMatchObject([{ letters: { open: 1 } }, { retrying: 1 }])
  expect(JSON.stringify([status, await operate({ action: 'consumers' })])).not.toContain('secret')
  for (const request of [
    { action: 'retry', ids: [theirRetrying] },
    { action: 'erase', ids: [theirRetrying], reason: 'test' },
    { action: 'show', id: theirDead },
    { action: 'replay', ids: [dead], to: 'secret-watched' },
    { action: 'unpause', consumer: 'secret' },
  ]) {
    await expect(operate(request)).rejects.toThrow('There is no')
  }
  await operate({ action: 'unpause', consumer: 'secret', ifDue: true })
  await operate({ action: 'pause', consumer: 'orders', for: '5m' })
  expect(await operate({ action: 'give-up', all: true })).toMatchObject({ taken: 1 })
  await operate({ action: 'replay', where: { consumer: 'billing' }, waitSeconds: 1 })
  await cloud.advance('10m')

  const [billing, orders, secret] = (await cloud.operate()).consumers
  expect([orders.paused, secret.paused, secret.retrying]).toEqual([undefined, expect.anything(), 1])
  expect((await operate({ action: 'show', id: retrying })).status).toBe('open')
  expect([billing.letters.open, (await operate({ action: 'show', id: dead })).replays]).toEqual([1, 1])
})

test('an alias whose grant is not registered allows nothing', async () => {
  const shop = await openShop()
  const { operate, replayFunction } = shop.grant('operate', { consumers: ['orders'] })
  shop.world.ssm.operations.DeleteParameter({
    Name: `/reprieve/local/consumers/scopes/${replayFunction.split(':')[1]}`,
  })
  await expect(operate()).rejects.toMatchObject({ name: 'NotAllowed' })
})
