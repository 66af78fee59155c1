import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { reprieve } from './command.ts'
import { deployShop, orders } from './shop.ts'

const WITH_ADDRESS = { orderId: 'order-9', cents: 1, note: 'Write to ann@example.com' }

test('--contains finds a letter by its body', async () => {
  const { ids } = await deployShop([WITH_ADDRESS, ...orders(3)])
  const { json } = await reprieve(['list', '--contains', 'ANN@example', '--json'])
  expect(json).toMatchObject({ letters: [{ id: ids[0] }], searched: 4 })
})

test.each([['list'], ['export'], ['erase', '--dry-run'], ['replay', '--dry-run']])(
  '%s --contains does not pass in silence over a body that it cannot read',
  async (...command) => {
    await deployShop([gzipSync(JSON.stringify(WITH_ADDRESS)).toString('base64')])
    const { code, err } = await reprieve([...command, '--contains', 'ann@example.com'])
    expect([code, err]).toEqual([3, expect.stringContaining('1 message could not be read')])
  },
)

test('erase shows what it will erase, asks, and says what it cannot reach', async () => {
  const { ids } = await deployShop([WITH_ADDRESS, ...orders(1)])
  const erase = ['erase', '--contains', 'ann@example.com', '--reason', 'Request 12']
  const bodyOf = async (id) => (await reprieve(['show', id, '--json'])).json.body

  const declined = await reprieve(erase, { answer: 'n\n' })
  expect([declined.code, declined.err]).toEqual([2, expect.stringMatching(`${ids[0]}[^]*Erase 1 message in Orders`)])
  expect((await reprieve([...erase, '--dry-run'])).out).toContain('Would erase 1 message.')
  expect(await bodyOf(ids[0])).toContain('ann@')

  expect((await reprieve(erase, { answer: 'y\n' })).out).toMatch(/Erased 1 message.*does not reach.*Backups/s)
  expect([await bodyOf(ids[0]), await bodyOf(ids[1])]).toEqual(['', JSON.stringify(orders(1)[0])])
})

test('erase says what it left out, if a letter came while it was asking', async () => {
  const { cloud } = await deployShop(orders(1))
  let answered: Promise<string> | undefined
  async function sendAnother() {
    await cloud.advance('5s')
    await cloud.consumers.shop.send(orders(1)[0])
    await cloud.advance('5s')
    return 'y\n'
  }
  const answer = () => (answered ??= sendAnother())
  const { code, out } = await reprieve(['erase', '--subject', 'order-0', '--reason', 'Request 12'], { answer })
  expect([code, out]).toEqual([3, expect.stringMatching(/Erased 1 message.*1 more came after/s)])
})

test('erase goes on when only a run names the person', async () => {
  await deployShop(orders(1))
  await reprieve(['discard', '--all', '--reason', 'ann@example.com phoned', '--yes'])
  const { out } = await reprieve(['erase', '--contains', 'ann@example.com', '--reason', 'Request 12', '--yes'])
  expect(out).toContain('Erased 1 mention in runs and pauses.')
  expect((await reprieve(['runs', '--json'])).out).not.toContain('ann@')
})

test.each([
  [['erase', '--reason', 'x'], 'Say what to erase'],
  [['erase', '--subject', 'order-0'], 'needs a reason'],
  [['erase', '--status', 'any', '--reason', 'x'], 'would erase every letter'],
])('%j is refused', async (argv, reason) => {
  await deployShop(orders(1))
  expect(await reprieve([...argv, '--yes'])).toMatchObject({ code: 2, err: expect.stringContaining(reason) })
})

test('the history shows the principal that acted, and marks a name that nothing proves', async () => {
  const { cloud, ids } = await deployShop(orders(1))
  await reprieve(['discard', ids[0], '--reason', 'A test', '--by', 'someone-else'])
  await cloud.operate({ action: 'restore', ids, by: 'on-call' })
  const { out } = await reprieve(['show', ids[0]])
  expect(out).toMatch(/discarded +user\/local +A test/)
  expect(out).toMatch(/restored +on-call \(unverified\)/)
})

test('a reader can follow a run that is still going', async () => {
  const { cloud } = await deployShop(orders(3))
  const { runId } = await cloud.operate({ action: 'replay', all: true, rate: 0.01, waitSeconds: 0 })
  const { replayFunction } = cloud.grant('read')
  const cancelled = new Promise((resolve) => setTimeout(() => resolve(cloud.operate({ action: 'cancel', runId })), 600))
  const { json } = await reprieve(['follow', runId, '--function', replayFunction, '--wait', '0s', '--json'])
  await cancelled
  expect(json.state).toBe('cancelled')
})
