import { ConflictError, RejectedError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { idsUpTo, openShop, sum } from './shop.ts'

describe('the empty request', () => {
  test('says what is dead, by cause, and replays nothing', async () => {
    const shop = await openShop()
    await shop.kill(['o-1', 'o-2', { id: 'o-3', quantity: 'two' }])
    shop.mend()

    const status = await shop.operate({})
    await shop.settle()

    expect(status.summary).toBe('3 open letters; 2 in orders are rejected (RejectedError: No such product *).')
    expect(status.groups.map((group) => [group.class, group.error, group.count]).sort()).toEqual([
      ['invalid', 'quantity', 1],
      ['rejected', 'RejectedError: No such product *', 2],
    ])
    expect(status.consumers).toMatchObject([{ name: 'orders', queue: { waiting: 0 }, letters: { open: 3 } }])
    expect(status.intake).toEqual({ collected: 3, left: 0, problems: [] })
    expect(shop.effects).toEqual([])
  })

  test('offers requests that work as they are', async () => {
    const shop = await openShop()
    await shop.kill(['o-1'])
    shop.mend()
    const { howToGoOn } = await shop.ask({})
    for (const { send } of howToGoOn.filter((step) => !JSON.stringify(step).includes('<'))) await shop.ask(send)
    await shop.settle()
    expect(shop.done()).toEqual(['o-1'])
  })

  test('long-polls a DLQ that looks empty, since its depth lags and a short poll can miss', async () => {
    const shop = await openShop()
    expect((await shop.ask({})).summary).toBe('No open letters.')
    const receives = shop.asked.filter(({ operation }) => operation === 'ReceiveMessage')
    expect(receives.map(({ input }) => input.WaitTimeSeconds)).toEqual([1])
  })
})

describe('groups', () => {
  test('have their first and last death, and start afresh once emptied', async () => {
    const shop = await openShop()
    await shop.kill(['o-1'])
    await shop.advance('10m')
    await shop.kill(['o-2'])
    const span = { firstSeen: '2027-01-04T12:00:00.000Z', lastSeen: '2027-01-04T12:10:00.000Z' }
    expect((await shop.ask({})).groups).toMatchObject([{ ...span, versions: [{ version: 'local', ...span }] }])

    await shop.ask({ action: 'discard', all: true, reason: 'test data' })
    expect((await shop.ask({ action: 'groups' })).groups).toEqual([])
    expect((await shop.ask({ action: 'groups', settled: true })).groups).toMatchObject([{ letters: { discarded: 2 } }])
    await shop.advance('20m')
    await shop.kill(['o-3'])
    expect((await shop.ask({})).groups).toMatchObject([{ count: 1, firstSeen: '2027-01-04T12:30:00.000Z' }])
  })

  test('follow a letter that dies again of something else', async () => {
    const shop = await openShop()
    await shop.kill(['o-1'])
    await shop.ask({})
    shop.fault = () => new ConflictError('Already shipped')
    await shop.ask({ action: 'replay', all: true })
    await shop.settle()
    expect((await shop.ask({})).groups).toMatchObject([{ class: 'conflict', count: 1 }])
    expect((await shop.ask({ action: 'groups', settled: true })).groups).toEqual([])
  })

  test('are paged, however many there are', async () => {
    const shop = await openShop()
    shop.fault = ({ id }) => new RejectedError(`Fault ${id.replace(/\d|-/g, (digit) => 'abcdefghij'[digit] ?? '')}`)
    await shop.kill(idsUpTo(60))
    const { groups, moreGroups } = await shop.ask({})
    const rest = await shop.ask({ action: 'groups', next: moreGroups })
    expect([groups.length, rest.groups.length, rest.next]).toEqual([50, 10, undefined])
    expect(new Set([...groups, ...rest.groups].map(({ id }) => id)).size).toBe(60)
  })
})

test('deaths are counted over time, by class, across midnight', async () => {
  const shop = await openShop()
  await shop.kill(['o-1', '{oops'])
  await shop.advance('13h')
  await shop.ask({ action: 'replay', where: { class: 'rejected' } })
  await shop.settle()

  const { stepSeconds, buckets } = await shop.ask({ action: 'deaths' })
  expect([stepSeconds, buckets.length]).toEqual([900, 97])
  expect(buckets.filter(({ deaths }) => sum(Object.values(deaths)) > 0)).toEqual([
    { at: '2027-01-04T12:00:00.000Z', deaths: { invalid: 1, rejected: 1 } },
    { at: '2027-01-05T01:00:00.000Z', deaths: { rejected: 1 } },
  ])
})

describe('list', () => {
  test('filters by each field, alone and together', async () => {
    const shop = await openShop({ others: ['stock'] })
    const [early] = await shop.kill(['Early'])
    await shop.advance('30m')
    const [invalid] = await shop.kill([{ id: 'o-2', quantity: 'two' }])
    await shop.advance('10m')
    const [stock] = await shop.kill(['s-1'], {}, shop.consumers.stock)
    const found = async (where) => (await shop.list(where)).map(({ id }) => id)

    expect(await found({})).toEqual([stock, invalid, early])
    expect(await found({ consumer: 'stock' })).toEqual([stock])
    expect(await found({ class: 'rejected', consumer: 'orders' })).toEqual([early])
    expect(await found({ group: (await shop.show(invalid)).group })).toEqual([invalid])
    expect(await found({ subject: 'Early' })).toEqual([early])
    expect(await found({ subject: 'Earl' })).toEqual([])
    expect(await found({ text: 'PRODUCT early' })).toEqual([early])
    expect(await found({ text: stock.slice(0, 8) })).toEqual([stock])
    expect(await found({ version: 'other' })).toEqual([])
    expect(await found({ since: '10m' })).toEqual([stock, invalid])
    expect(await found({ until: '2027-01-04T13:30+01:00' })).toEqual([early])
    expect(await found({ status: 'resolved' })).toEqual([])
    expect(await shop.ask({ action: 'count', where: { class: 'rejected' } })).toMatchObject({ count: 2, exact: true })
  })

  test.each(['newest', 'oldest'])('pages through every letter once, %s first', async (order) => {
    const shop = await openShop()
    await shop.kill(idsUpTo(28))
    const pages = []
    let next: string | undefined
    do {
      const page = await shop.ask({ action: 'list', limit: 7, order, next })
      pages.push(page.letters)
      next = page.next
    } while (next)
    expect(pages.map((page) => page.length)).toEqual([7, 7, 7, 7])
    expect(pages.flat()).toEqual(await shop.list({}, { order }))
  })

  test('shows what it has just collected before the index does', async () => {
    const shop = await openShop()
    const lagging = (request, send) => (request.operation === 'Query' ? { Items: [] } : send())
    await shop.kill(['o-1'])
    expect((await shop.ask({ action: 'list' }, lagging)).letters).toHaveLength(1)
    await shop.kill(['o-2'])
    expect((await shop.ask({}, lagging)).groups).toMatchObject([{ count: 2 }])
  })

  test('believes the row when the index is out of date', async () => {
    const shop = await openShop()
    await shop.kill(['o-1'])
    await shop.ask({})
    const answers = new Map()
    const frozen = async ({ operation, input }, send) => {
      if (operation !== 'Query') return send()
      const shelf = input.ExpressionAttributeValues[':shelf'].S
      if (!answers.has(shelf)) answers.set(shelf, await send())
      return answers.get(shelf)
    }
    await shop.ask({ action: 'list' }, frozen)
    await shop.ask({ action: 'discard', all: true, reason: 'test data' })

    expect((await shop.ask({ action: 'list' }, frozen)).letters).toEqual([])
    expect(await shop.ask({ action: 'replay', all: true }, frozen)).toMatchObject({ taken: 0 })
  })
})

test('show gives the whole cause, the attempts and the history', async () => {
  const shop = await openShop()
  shop.fault = () => new Error('password=hunter2 was refused')
  const [id] = await shop.kill(['o-1'])

  const letter = await shop.show(id)
  expect(letter).toMatchObject({ status: 'open', body: '{"id":"o-1"}', attributes: {}, payloadAt: '' })
  expect(letter.sentAt).toBe('2027-01-04T12:00:00.000Z')
  expect(letter.cause).toMatchObject({ class: 'unknown', why: 'exhausted', attempts: 3, subject: 'o-1' })
  expect(letter.cause.error.stack).toContain('password=hunter2 was refused')
  expect(letter.attempts.map(({ action }) => action)).toEqual(['retry', 'retry', 'dead-letter'])
  expect(letter.history).toMatchObject([{ event: 'died', class: 'unknown', at: letter.diedAt }])
})

test('export ends a page before it passes 6 MB, and misses no letter', async () => {
  const shop = await openShop()
  const ids = await shop.kill(idsUpTo(5).map((id) => ({ id, filler: '"'.repeat(450_000) })))
  const first = await shop.operate({ action: 'export', limit: 1000 })
  expect(first.letters).toHaveLength(2)

  const exported = [...first.letters]
  for (let { next } = first; next; ) {
    const page = await shop.operate({ action: 'export', next })
    exported.push(...page.letters)
    next = page.next
  }
  expect(exported.map(({ id }) => id).sort()).toEqual(ids.sort())
  expect(JSON.parse(exported[4].body).filler).toHaveLength(450_000)
})
