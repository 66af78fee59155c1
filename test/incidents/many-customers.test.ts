import { LockedError, RejectedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { MINUTE } from '../../lib/settings.ts'
import { ids, NO_LEDGER, outage, parked, refused, timedOut } from './outage.ts'

const BY_CUSTOMER = { ...NO_LEDGER, subject: ({ id }) => id[0] }
const downFor = (customers) => (event) => customers.includes(event.id[0]) && refused()

test.each([1, 70])('a customer that was down for %i minutes does not wait for one that still is', async (minutes) => {
  const local = await outage(downFor('ab'), BY_CUSTOMER)
  await local.sendAll(ids(100, 'a'))
  await local.advance('5m')
  await local.sendAll(ids(30, 'b'))
  await local.advance(`${minutes}m`)
  local.fault = downFor('a')
  await local.advance('3m')
  expect(local.done.sort()).toEqual(ids(30, 'b').sort())
})

test('nor does it wait for one that has been down for hours with only two messages, beside healthy traffic', async () => {
  const local = await outage(downFor('ab'), BY_CUSTOMER)
  await local.sendAll(ids(2, 'a'))
  await local.trickle(ids(40, 'h'), '5m')
  await local.sendAll(ids(4, 'b'))
  await local.trickle(ids(14, 'i'), '5m')
  expect((await local.list({ status: 'retrying', subject: 'b' })).map(({ retry }) => retry.state)).toEqual(
    Array(4).fill('parked'),
  )
  local.fault = downFor('a')
  await local.advance('3m')
  expect(local.done).toEqual(expect.arrayContaining(ids(4, 'b')))
})

test('canaries take turns among subjects', async () => {
  const local = await outage(refused, BY_CUSTOMER)
  await local.sendAll([...ids(12, 'a'), 'b0', 'c0'])
  await local.advance('50s')
  const before = local.calls.length
  await local.advance('6m')
  expect(
    local.calls
      .slice(before)
      .map(({ id }) => id[0])
      .sort()
      .join(''),
  ).toBe('aabbcc')
})

test("a canary's success releases its own subject first", async () => {
  const local = await outage(refused, BY_CUSTOMER)
  await local.sendAll(ids(40, 'a'))
  await local.advance('10s')
  await local.sendAll(ids(11, 'b'))
  await local.advance('40s')
  local.fault = downFor('a')
  await local.advance('2m')
  const first = local.handled().lastIndexOf(local.done[0])
  expect(
    local
      .handled()
      .slice(first, first + 11)
      .sort(),
  ).toEqual(ids(11, 'b').sort())
})

test('while other messages succeed, a parked one gets tries of its own within minutes', async () => {
  // Far more than there will be canaries.
  const local = await outage(downFor('m'), NO_LEDGER)
  await local.sendAll(['first', ...ids(40)])
  await local.advance('30s')
  await local.trickle(ids(11, 'other'), '1m')
  const minutesOf = (id) => local.callsOf(id).map(({ at }) => Math.floor(at / MINUTE))
  const ownTries = ids(40).map((id) => minutesOf(id).filter(Boolean).join())
  expect(ownTries.filter((minutes) => minutes === '3,9').length).toBeGreaterThan(20)
})

test('a message that waits behind a newer version stays parked, and runs when that wait ends', async () => {
  const local = await outage(timedOut, { subject: ({ id }) => id.slice(1), version: ({ id }) => id.charCodeAt(0) })
  await local.sendAll(ids(12, 'b'))
  await local.advance('30s')
  const id = await local.send({ id: 'a0' })
  await local.advance('130m')
  const looks = () =>
    local
      .outcomes()
      .filter(({ messageId }) => messageId === id)
      .map(({ status }) => status)
  expect(looks()).toEqual(['parked', 'parked'])
  const [newer] = await local.list({ status: 'retrying', subject: '0', class: 'transient' })
  await local.operate({ action: 'discard', ids: [newer.id], reason: 'Not wanted' })
  local.fault = (event) => event.id !== 'a0' && timedOut()
  await local.advance('2m')
  expect(local.done).toEqual(['a0'])
})

test('a retry, a release and a replay keep their group id on a standard queue', async () => {
  const local = await parked(2, refused, { incident: { after: 2 } })
  const groups = []
  local.on(
    (event) =>
      event.type === 'delivered' && groups.push(...event.records.map(({ attributes }) => attributes.MessageGroupId)),
  )
  await local.operate({ action: 'discard', where: { status: 'retrying' }, reason: 'Not wanted' })
  const errors = [refused(), refused(), new LockedError(), new RejectedError(), new LockedError()]
  local.fault = () => errors.shift()
  const id = await local.run({ id: 'a' }, { groupId: 'tenant-1' })
  await local.operate({ action: 'replay', ids: [id] })
  await local.settle()
  expect(local.statuses().slice(-6)).toEqual(['held', 'parked', 'parked', 'dead', 'scheduled', 'done'])
  expect(groups).toEqual(Array(6).fill('tenant-1'))
})

test('a scheduled retry with a group id can be read, and keeps that id when an operator retries it', async () => {
  const local = await outage(() => new LockedError())
  const id = await local.send({ id: 'a' }, { groupId: 'tenant-1' })
  await local.advance('1s')
  expect(await local.operate({ action: 'show', id })).toMatchObject({ body: '{"id":"a"}', groupId: 'tenant-1' })
  await local.operate({ action: 'pause', consumer: 'consumer', for: '1m' })
  await local.operate({ action: 'retry', ids: [id] })
  expect(await local.workQueue()).toMatchObject([{ Attributes: { MessageGroupId: 'tenant-1' } }])
})
