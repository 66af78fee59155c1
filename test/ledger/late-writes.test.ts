import { expect, test } from 'vitest'
import { connect } from '../../lib/aws/connect.ts'
import { AwsError } from '../../lib/aws/transport.ts'
import { dynamoLedger } from '../../lib/ledger/dynamodb/leases.ts'
import { createWorld } from '../../lib/local/aws/world.ts'
import { deployShared } from '../../lib/local/deployment.ts'
import { at, claimant } from './contract.ts'

const world = createWorld()
const { settings } = deployShared(world)
let detour: typeof world.send | undefined
let subjectsAreDown = false
const requests = []

async function send(request) {
  requests.push(request)
  if (subjectsAreDown && request.input.Key?.pk.S.includes('#subject#')) throw new AwsError(request, 'Down', 'no', 400)
  const route = (request.operation === 'PutItem' && detour) || world.send
  if (route === detour) detour = undefined
  return route(request)
}

const { claim, outcome, outliveLeases } = claimant(
  () => dynamoLedger,
  (host) => connect({ ...host, send }, settings, () => 30_000),
)

/** Takes a dead holder's key. The first try at that times out, and `arrive` carries it out. */
async function takeOver(request, { arrivesAtOnce = false } = {}) {
  ;(await claim()).abandon()
  outliveLeases()
  let arrive: () => Promise<unknown>
  detour = async (slow) => {
    arrive = () => world.send(slow).catch(() => {})
    if (arrivesAtOnce) await arrive()
    throw new AwsError(slow, 'TimeoutError', 'no answer in time')
  }
  return { taken: await claim(request), arrive }
}

test('a takeover that lands after the work is done does not erase that', async () => {
  const { taken, arrive } = await takeOver({})
  await taken.finish()
  await arrive()
  outliveLeases()
  expect(await outcome()).toBe('duplicate')
})

test('a takeover that lands after the handler has started does not erase that', async () => {
  const { arrive } = await takeOver({ ticket: 'a#0' })
  await arrive()
  outliveLeases()
  expect(await outcome({ ticket: 'a#0' })).toBe('may-have-run')
})

test('copies of a claim that land after its release do not spend the ticket again', async () => {
  const before = requests.length
  const taken = await claim({ ticket: 'a#0' })
  const copies = requests.slice(before)
  await taken.release({ inDoubt: false })
  for (const copy of copies) await world.send(copy).catch(() => {})
  outliveLeases()
  expect((await claim({ ticket: 'a#0' })).refused).toBeUndefined()
})

test('a takeover knows its own write when the answer is lost', async () => {
  const { taken } = await takeOver({}, { arrivesAtOnce: true })
  expect(taken.refused).toBeUndefined()
})

test('a version whose key was finished counts as applied, even if the write to its subject was lost', async () => {
  const newer = await claim(at(2))
  subjectsAreDown = true
  await expect(newer.finish()).rejects.toThrow('UpdateItem')
  subjectsAreDown = false
  expect(await outcome(at(1))).toBe('stale')
})

test.each([2, 3])('such a version stays applied when version %i starts and is discarded', async (version) => {
  const finished = await claim(at(2))
  subjectsAreDown = true
  await expect(finished.finish()).rejects.toThrow('UpdateItem')
  subjectsAreDown = false
  outliveLeases()
  await (await claim(at(version, 'discarded'))).release({ inDoubt: true })
  expect(await outcome({ ...at(1), ignoreStartOf: 'discarded' })).toBe('stale')
})

test('a key that other content finished does not make its forced version count as applied', async () => {
  await (await claim({ ...at(1, 'reused'), hash: 'old' })).finish()
  const forced = await claim({ ...at(3, 'reused'), hash: 'new', force: true })
  await forced.release({ inDoubt: true })
  expect(await outcome(at(2))).toBe('overtaken')
})
