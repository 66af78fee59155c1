import { LockedError, RejectedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { failing, failingFor, scene } from './scene.ts'

async function sendInGroups(local, ids) {
  for (const id of ids) await local.send({ id }, { groupId: id[0] })
  await local.settle()
}

test('when A1 fails, B1 runs, and A2 waits without spending an attempt', async () => {
  const local = await scene({ handle: failingFor('A1', new LockedError(), 2) }, { fifo: true })
  await sendInGroups(local, ['A1', 'B1', 'A2'])
  const calls = local.calls.map(({ id, at, attempt }) => `${id} at ${at / 1000}s, attempt ${attempt}`)
  expect(calls.filter((call) => call.startsWith('B'))).toEqual(['B1 at 0s, attempt 1'])
  expect(calls.filter((call) => call.startsWith('A'))).toEqual([
    'A1 at 0s, attempt 1',
    'A1 at 60s, attempt 2',
    'A1 at 120s, attempt 3',
    'A2 at 120s, attempt 1',
  ])
  expect(local.count('CreateSchedule')).toBe(0)
})

test("under whenDead: 'skip', a group goes on once its head is dead", async () => {
  const local = await scene({ handle: failingFor('A1', new RejectedError()), whenDead: 'skip' }, { fifo: true })
  await sendInGroups(local, ['A1', 'A2'])
  expect(local.statuses()).toEqual(['dead', 'done'])
})

test('equal bodies each reach the DLQ in their own group, and can be replayed twice within five minutes', async () => {
  const local = await scene({ handle: failing(new RejectedError(), 6), whenDead: 'skip' }, { fifo: true })
  for (const groupId of 'AAB') await local.send({ id: 'same' }, { groupId })
  await local.settle()
  const groupsOf = (messages) => messages.map((message) => message.Attributes.MessageGroupId).sort()
  expect(groupsOf(await local.deadLetterQueue())).toEqual(['A', 'A', 'B'])
  for (const _round of [1, 2]) {
    await local.operate({ action: 'replay', all: true })
    expect(groupsOf(await local.workQueue())).toEqual(['A', 'A', 'B'])
    await local.settle()
  }
  expect(local.statuses()).toEqual([...Array(6).fill('dead'), ...Array(3).fill('done')])
})

test("a standard queue's group id is kept, and implies no order", async () => {
  const local = await scene({ handle: failingFor('A1', new LockedError()), policy: { locked: { attempts: 2 } } })
  await sendInGroups(local, ['A1', 'A2'])
  expect(local.calls.find(({ id }) => id === 'A2').at).toBe(0)
  expect(await local.deadLetterQueue()).toMatchObject([{ Attributes: { MessageGroupId: 'A' } }])
})

test('later messages wait behind a letter, and run in order once it is replayed', async () => {
  const local = await scene({ handle: failingFor('A1', new RejectedError(), 1) }, { fifo: true })
  await sendInGroups(local, ['A1', 'A2', 'B1', 'A3'])
  expect(local.handled().sort()).toEqual(['A1', 'B1'])
  await local.operate({ action: 'replay', all: true })
  await sendInGroups(local, ['A4'])
  expect(local.handled().slice(2)).toEqual(['A1', 'A2', 'A3', 'A4'])
})
