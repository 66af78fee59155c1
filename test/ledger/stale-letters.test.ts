import { expect, test } from 'vitest'
import { idsUpTo, openShop } from '../operator/shop.ts'

const WRONG = 1798761600000
const guarded = { key: ({ id }) => id, subject: () => 'product', version: ({ version }) => version }

/** A wrong version has been applied, and these were sent after it, a second apart. */
async function afterWrongVersion(versions, options?) {
  const shop = (await openShop({ ...guarded, ...options })).mend()
  const ids = {}
  for (const version of [WRONG, ...versions]) {
    ids[version] = await shop.orders.send({ id: `v${version}`, version })
    await shop.advance('1s')
  }
  async function act(request) {
    const answer = await shop.operate(request)
    await shop.settle()
    return answer
  }
  const dryRun = async (version, more?) =>
    (await shop.ask({ action: 'replay', ids: [ids[version]], dryRun: true, ...more })).letters[0]
  return { shop, ids, act, dryRun }
}

test('status counts the events that a version made stale, until they have run or been discarded', async () => {
  const versions = idsUpTo(12).map((_, index) => index + 1)
  const { shop, ids, act } = await afterWrongVersion(versions)
  const status = await shop.ask({})
  expect(status).toMatchObject({ allClear: false, consumers: [{ stale: 12 }] })
  expect(status.summary).toContain('12 events in orders have not run')
  const { send } = status.howToGoOn.find(({ to }) => to.includes('stale'))
  expect((await shop.ask(send)).letters).toHaveLength(12)

  await act({ action: 'replay', ids: [ids[1]], rewind: true })
  expect((await shop.ask({})).consumers[0].stale).toBe(11)
  await act({ action: 'replay', where: { subject: 'product', status: 'discarded' } })
  expect(shop.done().at(-1)).toBe('v12')
  // A standard queue keeps no order, so some are overtaken.
  const overtaken = await shop.list({ status: 'discarded' })
  expect([...shop.done().slice(1), ...overtaken].length).toBe(12)
  expect((await shop.ask({})).consumers[0].stale).toBe(overtaken.length)
  await act({ action: 'discard', where: { subject: 'product', status: 'discarded' }, reason: 'Overtaken' })
  expect(await shop.ask({})).toMatchObject({ allClear: true, summary: 'No open letters.' })
})

test.each([
  ['discarded', { action: 'discard', where: { status: 'discarded' }, reason: 'They were only late' }],
  ['erased', { action: 'erase', where: { subject: 'product' }, reason: 'Ticket 7' }],
])('stale events are no longer counted once an operator has %s them', async (_how, request) => {
  const { shop, act } = await afterWrongVersion([1, 2])
  expect((await shop.ask({})).consumers[0].stale).toBe(2)
  await act(request)
  expect(await shop.ask({})).toMatchObject({ allClear: true })
})

test('a stale event that an operator has discarded is not replayed with the others', async () => {
  const { shop, ids, act } = await afterWrongVersion([1, 2, 3])
  await act({ action: 'discard', ids: [ids[3]], reason: 'A test event' })
  await act({ action: 'replay', ids: [ids[1]], rewind: true })
  await act({ action: 'replay', where: { status: 'discarded' } })
  expect(shop.done()).toEqual([`v${WRONG}`, 'v1', 'v2'])
})

test("a grant for another consumer is not told of this one's stale events", async () => {
  const { shop } = await afterWrongVersion([1], { others: ['stock'] })
  expect(await shop.grant('read', { consumers: ['stock'] }).operate({})).toMatchObject({ allClear: true })
  expect(await shop.grant('read', { consumers: ['orders'] }).operate({})).toMatchObject({ allClear: false })
})

test('after a rewind, the advice on an older event is about the version that its subject has now', async () => {
  const { shop, ids, act, dryRun } = await afterWrongVersion([3, 4])
  expect((await dryRun(3)).warning).toContain(`If version ${WRONG} is wrong, replay this letter with rewind`)
  await act({ action: 'replay', ids: [ids[4]], rewind: true })

  expect((await shop.show(ids[3])).cause.error.message).not.toContain('rewind')
  const { outcome, warning } = await dryRun(3)
  expect([outcome, warning]).toEqual(['stale', expect.stringMatching(/version is 3.* at version 4/)])
  expect(warning).not.toContain(`${WRONG}`)
})

test('behind two wrong versions, a stale letter stays rewindable however often it is replayed', async () => {
  const { shop, ids, act, dryRun } = await afterWrongVersion([2, WRONG + 5])
  expect((await dryRun(2)).warning).toContain(`If version ${WRONG + 5} is wrong, replay this letter with rewind`)
  await act({ action: 'replay', ids: [ids[2]] })
  await act({ action: 'replay', ids: [ids[2]] })
  expect(await shop.ask({})).toMatchObject({ allClear: false, consumers: [{ stale: 1 }] })
  await act({ action: 'replay', ids: [ids[2]], rewind: true })
  expect(shop.done().at(-1)).toBe('v2')
})

test.each([
  ['nothing', true],
  ['a wrong version', false],
])('a rewind that was to undo %s, and is delayed, leaves the versions applied since', async (_what, isRewound) => {
  const { shop, ids, act } = await afterWrongVersion([2, 3])
  if (isRewound) await act({ action: 'replay', ids: [ids[2]], rewind: true })
  await shop.ask({ action: 'pause', consumer: 'orders', for: '10m' })
  await shop.advance('2m')
  const later = isRewound ? 5 : WRONG + 5
  await shop.orders.send({ id: 'later', version: later })
  await shop.advance('1s')
  await act({ action: 'replay', ids: [ids[3]], rewind: true, waitSeconds: 0 })
  expect(shop.done().at(-1)).toBe('later')
  expect((await shop.ask({})).consumers[0].stale).toBe(isRewound ? 1 : 2)
})

test('a rewind names the version that it leaves, and the one that it goes back to', async () => {
  const { ids, act, dryRun } = await afterWrongVersion([3, 4])
  expect((await dryRun(4, { rewind: true })).warning).toContain(`from version ${WRONG} to 4`)
  await act({ action: 'replay', ids: [ids[4]], rewind: true })
  expect((await dryRun(3, { rewind: true })).warning).toContain('from version 4 to 3')
})

test('a replay of stale events that was cancelled goes on with the rest', async () => {
  const { shop, ids, act } = await afterWrongVersion([1, 2, 3, 4])
  await act({ action: 'replay', ids: [ids[1]], rewind: true })
  const { runId } = await shop.ask({ action: 'replay', where: { status: 'discarded' }, rate: 0.01, waitSeconds: 0 })
  expect(await shop.ask({ action: 'cancel', runId })).toMatchObject({ state: 'cancelled', taken: 1 })
  await act({ action: 'replay', restOf: runId, rate: 1 })
  expect(shop.done().slice(1)).toEqual(['v1', 'v2', 'v3', 'v4'])
})
