import { expect, test } from 'vitest'
import { reprieve } from './command.ts'
import { deployShop, orders } from './shop.ts'

const refused = Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' })
const outage = () => deployShop(orders(12), { error: refused })

test('status leads with an incident, and the command that it suggests lists what waits', async () => {
  const { ids } = await outage()
  const { out } = await reprieve(['status'])
  expect(out).toMatch(/^Orders .* Incident in shop/)
  expect(out).toMatch(/since .*\n +waiting +12 messages\n +last canary +failed/)
  expect(out).toMatch(/12 +transient +Error \(ECONNREFUSED\)/)

  const listed = await reprieve(/reprieve (list .*)/.exec(out)[1].split(' '))
  expect(listed.out).toMatch(new RegExp(`${ids[0]} .* parked`))
  expect((await reprieve(['show', ids[0]])).out).toMatch(/is retrying.*waiting as +parked.*order-0/s)
})

test('a list with no open letter says where the same search finds something', async () => {
  await outage()
  expect((await reprieve(['list', '--subject', 'order-3'])).out).toContain('more with --status retrying')
  expect((await reprieve(['list', '--subject', 'nobody'])).out).toBe('No letter matches.\n')
})

test('give-up makes a letter, and retry asks before it hurries the rest', async () => {
  const shop = await outage()
  expect((await reprieve(['give-up', shop.ids[0]])).code).toBe(0)
  expect(await shop.statusOf(shop.ids[0])).toBe('open')

  shop.isBroken = false
  const { code, err } = await reprieve(['retry', '--consumer', 'shop'], { answer: 'y\n' })
  expect([code, err]).toEqual([0, expect.stringContaining('Retry 11 messages in Orders')])
  await shop.cloud.advance('1s')
  expect(shop.handled).toHaveLength(11)
})

test('a paused consumer takes nothing until it is unpaused, and doctor does not call that drift', async () => {
  const shop = await deployShop()
  shop.isBroken = false
  expect((await reprieve(['pause', 'shop'])).err).toContain('--for')
  await reprieve(['pause', 'shop', '--for', '2h', '--reason', 'A migration'])
  shop.account.consumers.shop.mappings[0].State = 'Disabled'
  await shop.cloud.consumers.shop.send(orders(1)[0])
  await shop.cloud.advance('1h')
  expect(shop.handled).toEqual([])
  expect((await reprieve(['status'])).out).toContain('PAUSED UNTIL')
  expect((await reprieve(['doctor'])).code).toBe(0)

  await reprieve(['unpause', 'shop'])
  await shop.cloud.advance('1m')
  expect(shop.handled).toHaveLength(1)
})

test('status, show and the dry run say how many wait behind a FIFO letter', async () => {
  const { ids } = await deployShop(orders(3), { fifo: true, groupId: 'customer-7' })
  expect((await reprieve(['status'])).out).toMatch(/BLOCKED.*\nshop \(FIFO\) +0 +0 +2 +1/)
  expect((await reprieve(['show', ids[0]])).out).toContain('It holds up 2 later messages')
  expect((await reprieve(['show', ids[2]])).out).toContain(`It waits behind the letter ${ids[0]}`)
  expect((await reprieve(['replay', ids[0], '--dry-run'])).out).toContain('2 blocked messages')
})

test('the dry run warns when later messages of the group may have run', async () => {
  const { ids } = await deployShop(orders(1), { fifo: true, groupId: 'customer-7', whenDead: 'skip' })
  expect((await reprieve(['replay', ids[0], '--dry-run'])).out).toMatch(/later messages .* may have run/i)
})
