import { gzipSync } from 'node:zlib'
import { LockedError, TransientError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { idsUpTo, openShop, text } from './shop.ts'

const found = async (shop, contains, more?) =>
  (await shop.list({ contains, ...more })).map(({ subject }) => subject).sort()

test('where.contains finds text in a body, a fix or an attribute, in any case and however it is escaped', async () => {
  const shop = await openShop()
  const [fixed] = await shop.kill([
    'fixed',
    { id: 'plain', email: 'Eve+1@example.com' },
    '{"id":"dotnet","email":"eve\\u002B1@example.com"}',
    { id: 'nested', Message: JSON.stringify({ inner: '{"email":"eve\\u002b1@example.com"}' }) },
    { id: 'other', email: 'eve+2@example.com' },
  ])
  await shop.kill(['attribute'], { attributes: { from: text('eve+1@example.com') } })
  await shop.ask({ action: 'replay', ids: [fixed], body: '{"id":"fixed","email":"eve+1@example.com"}' })
  await shop.settle()

  expect(await found(shop, 'EVE+1@example.com')).toEqual(['attribute', 'dotnet', 'fixed', 'nested', 'plain'])
  expect(await found(shop, 'eve+1', { subject: 'plain' })).toEqual(['plain'])
  expect(await shop.ask({ action: 'count', where: { contains: 'eve+' } })).toMatchObject({ count: 6, exact: true })
})

test('it finds an accented name that is escaped, in an SNS envelope, decomposed, in base64 or in bytes', async () => {
  const shop = await openShop()
  const escaped = '{"name":"Ren\\u00c9e"}'
  const base64 = Buffer.from(escaped).toString('base64')
  const ids = await shop.kill([
    escaped,
    { Type: 'Notification', Message: escaped },
    { name: 'Renée'.normalize('NFD') },
    { specversion: '1.0', data_base64: base64 },
    { Type: 'Notification', Message: base64 },
    ` ${base64}\n`,
  ])
  const attributes = { name: { DataType: 'Binary', BinaryValue: Buffer.from('Renée') } }
  ids.push(...(await shop.kill(['o-1'], { attributes })))
  await shop.kill([{ name: 'Renee' }])

  const { letters, unread } = await shop.ask({ action: 'list', where: { contains: 'renée' } })
  expect(letters.map(({ id }) => id).sort()).toEqual(ids.sort())
  expect(unread).toBeUndefined()
})

test('it says how many messages it could not read: compressed, gone from the archive, or held', async () => {
  const shop = await openShop()
  const [, gone] = await shop.kill([{ data_base64: gzipSync('{"note":"needle"}').toString('base64') }, 'gone', 'other'])
  await shop.ask({})
  shop.expire(`letters/orders/${gone}/`)
  shop.fault = () => new TransientError('Busy')
  await shop.orders.send({ id: 'held', note: 'needle' })
  await shop.advance('10ms')
  const where = { contains: 'needle' }

  const erased = await shop.ask({ action: 'erase', where, dryRun: true })
  expect(erased).toMatchObject({
    count: 0,
    unread: 3,
    summary: expect.stringContaining('3 messages could not be read'),
  })
  expect(await shop.ask({ action: 'list', where })).toMatchObject({ letters: [], searched: 1, unread: 2 })
  expect(await shop.ask({ action: 'count', where })).toMatchObject({ count: 0, exact: false, unread: 2 })
  for (const dryRun of [true, undefined]) {
    expect((await shop.ask({ action: 'replay', where, dryRun })).summary).toContain('messages could not be read')
  }
})

test('it reads a message that waits in Scheduler', async () => {
  const shop = await openShop()
  shop.fault = () => new LockedError('Locked')
  await shop.orders.send({ id: 'o-1', note: 'needle' })
  await shop.orders.send({ id: 'o-2' })
  await shop.advance('1s')
  expect(await found(shop, 'needle', { status: 'retrying' })).toEqual(['o-1'])
})

test('a slow search answers page by page, says how many it has read, and reads each about once', async () => {
  const shop = await openShop()
  await shop.kill([{ id: 'first', note: 'needle' }])
  await shop.advance('1m')
  await shop.kill(idsUpTo(150))
  await shop.ask({})
  const pages = []
  let reads = 0
  for (let next: string | undefined; pages.length === 0 || next; next = pages.at(-1).next) {
    const before = reads
    const slowly = (request, send) => {
      reads += Number(request.operation === 'GetObject')
      return send()
    }
    const late = () => (reads - before) * 100
    pages.push(await shop.ask({ action: 'list', where: { contains: 'needle' }, next }, slowly, { late }))
  }
  expect(pages.slice(0, 2).map(({ searched, letters }) => [searched, letters.length])).toEqual([
    [100, 0],
    [51, 1],
  ])
  expect(reads).toBe(151)
})

test('a run selects by it, and so does the rest of that run', async () => {
  const shop = await openShop()
  await shop.kill([...idsUpTo(3).map((id) => ({ id, note: 'needle' })), 'other'])
  shop.mend()
  const { runId } = await shop.ask({ action: 'replay', where: { contains: 'needle' }, rate: 0.01, waitSeconds: 1 })
  await shop.ask({ action: 'cancel', runId })
  await shop.ask({ action: 'replay', restOf: runId })
  await shop.settle()
  expect(shop.done().sort()).toEqual(idsUpTo(3))
})

test('it is audited as a reading of bodies', async () => {
  const shop = await openShop()
  await shop.operate({ action: 'count', where: { contains: 'eve@example.com' } })
  expect(shop.logs().map(({ line }) => line)).toContainEqual(expect.objectContaining({ filters: ['contains'] }))
  expect(JSON.stringify(shop.logs())).not.toContain('eve@')
})
