import { describe, expect, test } from 'vitest'
import { AwsError } from '../../lib/aws/transport.ts'
import { idsUpTo, openShop, sum } from './shop.ts'

/** The tallies must say what the letters themselves do. */
async function expectTrueCounts(shop, deaths) {
  const { consumers, groups } = await shop.ask({})
  const letters = await shop.list({ status: 'any' })
  const count = (some, status) => some.filter((letter) => letter.status === status).length
  for (const [status, tally] of Object.entries(consumers[0].letters)) expect(tally).toBe(count(letters, status))
  for (const { id, letters: tallies } of groups) {
    expect(tallies.open).toBe(
      count(
        letters.filter(({ group }) => group === id),
        'open',
      ),
    )
  }
  expect(sum(groups.map((group) => group.count))).toBe(count(letters, 'open') + count(letters, 'replaying'))
  const { buckets } = await shop.ask({ action: 'deaths', hours: 2000 })
  expect(sum(buckets.flatMap((bucket) => Object.values(bucket.deaths)))).toBe(deaths)
}

describe.each(['before', 'after'])('a crash %s any AWS request', (when) => {
  test('of collecting and counting loses no letter and miscounts none', async () => {
    const shop = await openShop()
    let deaths = 0
    for (let nth = 1, crashed = true; crashed; nth++) {
      deaths += (await shop.kill([`o-${nth}`, '{oops'])).length
      crashed = await shop.crash({}, nth, when)
      await shop.advance('31s')
      expect(await shop.counts()).toMatchObject({ open: deaths })
    }
    expect(deaths).toBeGreaterThan(50)
    await expectTrueCounts(shop, deaths)
  })

  test.each([false, true])('of a replay leaves each letter with one effect, in order if FIFO (%s)', async (fifo) => {
    const shop = await openShop({ fifo })
    const { fault } = shop
    const expected = []
    for (let nth = 1, crashed = true; crashed; nth++) {
      const ids = idsUpTo(2, `o${nth}`)
      shop.fault = fault
      const request = { action: 'replay', ids: await shop.kill(ids, { groupId: 'A' }), runId: `run-${nth}` }
      await shop.ask({ action: 'count' })
      expected.push(...ids)
      shop.mend()
      const before = shop.asked.length
      crashed = await shop.crash(request, nth, when)
      // Once its wake-up exists, a run needs nobody. Until then, its caller has to ask again.
      const scheduled = shop.asked.slice(before, before + nth - 1).some(({ service }) => service === 'scheduler')
      if (!scheduled) await shop.ask(request)
      await shop.settle()
      expect(await shop.ask({ action: 'progress', runId: request.runId })).toMatchObject({
        state: 'finished',
        taken: 2,
        receipt: { resolved: 2 },
      })
    }
    expect(fifo ? shop.done() : shop.done().sort()).toEqual(fifo ? expected : expected.sort())
    await expectTrueCounts(shop, expected.length)
  })
})

test.each(['resume', 'cancel'])("to %s a restore that crashed leaves another run's replay alone", async (action) => {
  const shop = await openShop()
  const ids = await shop.kill(['a'])
  await shop.ask({ action: 'discard', ids, reason: 'By mistake' })
  const writesLetter = ({ input }) => input.Item?.pk.S.includes('#message#')
  await shop.crash({ action: 'restore', ids, runId: 'undo' }, 1, 'after', writesLetter)
  await shop.ask({ action: 'pause', consumer: 'orders', for: '1h' })
  await shop.ask({ action: 'replay', ids, waitSeconds: 0 })
  await shop.advance('31s')
  expect(await shop.ask({ action, runId: 'undo' })).toMatchObject({ taken: 1 })
  expect([shop.orders.depths().workQueue, (await shop.show(ids[0])).status]).toEqual([1, 'replaying'])
})

test('counts stay true when invocations race and answers are lost', async () => {
  const shop = await openShop()
  let seed = 7
  const chance = () => {
    seed = (seed * 48_271) % 2_147_483_647
    return seed / 2_147_483_647
  }
  const unreliable = async (request, send) => {
    const answer = await send()
    for (let turns = chance() * 4; turns > 1; turns--) await new Promise(setImmediate)
    if (request.operation === 'PutItem' && chance() < 0.1) throw new AwsError(request, 'ECONNRESET', 'Lost')
    return answer
  }
  let deaths = 0
  for (let round = 0; round < 8; round++) {
    deaths += (await shop.kill([...idsUpTo(6, `o${round}`), '{oops'])).length
    const discard = { action: 'discard', where: { text: `o${round}` }, reason: 'Test data' }
    const restore = { action: 'restore', where: { text: `o${round - 2}` } }
    await Promise.allSettled([{}, {}, discard, restore, {}].map((request) => shop.ask(request, unreliable)))
    await shop.advance('31s')
  }
  await shop.settle()
  await expectTrueCounts(shop, deaths)
})
