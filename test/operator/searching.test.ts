import { RejectedError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { idsUpTo, openShop } from './shop.ts'

const idsOf = (letters) => letters.map(({ id }) => id)

describe('where.text', () => {
  test('finds an error as the list or its group prints it, and by any of its words', async () => {
    const shop = await openShop()
    shop.fault = ({ id }) =>
      id === 'o-1'
        ? Object.assign(new RejectedError(`Card was declined: ${'because '.repeat(40)}`), { code: 'CARD_DECLINED' })
        : new RejectedError(`No such product ${id}`)
    const [card, product] = await shop.kill(['o-1', 'o-2'])
    const found = async (text) => idsOf(await shop.list({ text }))

    for (const { id, error } of await shop.list()) expect(await found(error)).toEqual([id])
    expect(await found('RejectedError: No such product *')).toEqual([product])
    expect(await found('declined card')).toEqual([card])
    expect(await found('"declined card"')).toEqual([])
    expect(await found('card product')).toEqual([])
    expect(await found('()')).toEqual([])
  })
})

describe('times', () => {
  test('that are relative count from asOf, so a discard takes what was counted', async () => {
    const shop = await openShop()
    await shop.kill(idsUpTo(7))
    await shop.advance('1m')
    await shop.kill(idsUpTo(3, 'later'))
    const where = { until: '30s' }
    const { count, asOf } = await shop.ask({ action: 'count', where })
    await shop.advance('1m')

    const run = await shop.ask({ action: 'discard', where, asOf, reason: 'test data' })
    expect([count, run.taken]).toEqual([7, 7])
  })

  test.each(['+05:30', '+0530', ' 05:30'])('take the zone "%s"', async (zone) => {
    const shop = await openShop()
    await shop.kill(['o-1'])
    expect(await shop.list({ since: `2027-01-04T17:30${zone}`, until: `2027-01-04T17:31${zone}` })).toHaveLength(1)
    expect(await shop.list({ since: `2027-01-04T17:31${zone}` })).toEqual([])
  })

  test('of any death find the letters behind each bar of the chart', async () => {
    const shop = await openShop()
    const [again] = await shop.kill(['o-1', 'o-2'])
    for (const _ of [1, 2]) {
      await shop.advance('1h')
      await shop.ask({ action: 'replay', ids: [again] })
      await shop.settle()
    }

    const { buckets, stepSeconds } = await shop.ask({ action: 'deaths', hours: 3 })
    const counts = []
    for (const { at } of buckets) {
      const diedUntil = new Date(Date.parse(at) + stepSeconds * 1000).toISOString()
      counts.push((await shop.ask({ action: 'count', where: { diedSince: at, diedUntil } })).count)
    }
    expect(counts).toEqual(buckets.map(({ deaths }) => deaths.rejected ?? 0))
    expect(idsOf(await shop.list({ diedSince: '90m', diedUntil: '30m' }))).toEqual([again])
  })
})

test('a list stays as it was at asOf, and count says how many are newer', async () => {
  const shop = await openShop()
  const [first, second] = await shop.kill(['o-1', 'o-2'])
  await shop.ask({ action: 'discard', ids: [first], reason: 'test data' })
  const { asOf } = await shop.ask({ action: 'list' })
  await shop.advance('1m')
  await shop.kill(idsUpTo(3, 'later'))

  expect(idsOf(await shop.list({}, { asOf }))).toEqual([second])
  expect(await shop.ask({ action: 'count', where: { status: 'any' }, asOf })).toMatchObject({
    count: 2,
    newer: 3,
    byStatus: { open: 1, discarded: 1, resolved: 0 },
    asOf,
  })
})

test('where.except leaves out the letters that it names', async () => {
  const shop = await openShop()
  const [kept] = await shop.kill(idsUpTo(3))
  const run = await shop.ask({ action: 'discard', where: { except: [kept] }, reason: 'test data' })
  expect(run).toMatchObject({ taken: 2, selection: 'open letters, except 1 by id' })
  expect(idsOf(await shop.list())).toEqual([kept])
})
