import { describe, expect, test } from 'vitest'
import { ALL, invoices, PROGRESS, watchBilling } from './billing.ts'

const isSend = ({ operation }) => operation === 'SendMessageBatch'
const bodiesOf = ({ done }) => done.map(({ body }) => body)
const repeatsIn = (items) => items.length - new Set(items).size

test('messages that die after a cancelled replay are not merged into its letters', async () => {
  const billing = await watchBilling()
  const first = await billing.kill(Array(5).fill('{}'))
  const heal = billing.inject({ kind: 'deny', when: isSend })
  await billing.operate({ ...ALL, waitSeconds: 0 })
  await billing.operate({ action: 'cancel', runId: 'run' })
  heal()

  const second = await billing.kill(Array(5).fill('{}'))
  expect((await billing.list()).map(({ id }) => id).sort()).toEqual([...first, ...second].sort())
})

test('an erased letter whose replay dies stays erased', async () => {
  const billing = await watchBilling()
  const ids = await billing.kill(invoices(1))
  await billing.operate({ ...ALL, tolerance: 1 })
  await billing.operate({ action: 'erase', ids, reason: 'They asked' })
  await billing.settle()
  expect(await billing.list({ status: 'any' })).toMatchObject([{ id: ids[0], erased: true }])
})

describe('a replay whose send is in doubt', () => {
  test('is not sent again after DynamoDB has throttled its record, and says that it may have been sent', async () => {
    const billing = await watchBilling()
    await billing.kill(invoices(20))
    const when = ({ service }) => service === 'dynamodb' && billing.sends().length > 0
    const heal = billing.mend().inject({ kind: 'throttle', when })
    await billing.operate(ALL).catch(() => undefined)
    await billing.advance('30s')
    heal()
    await billing.settle()

    expect(repeatsIn(bodiesOf(billing))).toBe(0)
    const open = await billing.list()
    expect(open.length).toBeGreaterThan(0)
    expect(await billing.operate(PROGRESS)).toMatchObject({
      state: 'finished',
      taken: 20 - open.length,
      leftBecause: { unconfirmed: open.length },
    })
    const { history } = await billing.operate({ action: 'show', id: open[0].id })
    expect(history.at(-1)).toMatchObject({ event: 'reopened', reason: expect.stringContaining('may have been sent') })
  })

  test.each([
    { fifo: false, status: 'open' },
    { fifo: true, status: 'sent' },
  ])('arrives once if the answer of SQS is lost, and is $status (FIFO: $fifo)', async ({ fifo, status }) => {
    const billing = await watchBilling({ fifo })
    await billing.kill(invoices(1), fifo ? { groupId: 'A' } : {})
    billing.mend().inject({ kind: 'lose-response', when: isSend, times: 4 })
    await billing.operate(ALL)
    await billing.settle()
    expect(billing.done).toHaveLength(1)
    expect(await billing.list({ status: 'any' })).toMatchObject([{ status }])
  })

  test('holds the rest back for as long as SQS fails', async () => {
    const billing = await watchBilling()
    await billing.kill(invoices(40))
    const when = ({ input }) => input.QueueUrl === billing.settings.queueUrl && billing.sends().length > 0
    const heal = billing.mend().inject({ kind: 'fail', when })
    await billing.operate(ALL)
    await billing.advance('5m')
    heal()
    await billing.settle()
    const { state, taken } = await billing.operate(PROGRESS)
    expect(state).toBe('finished')
    expect(taken).toBeGreaterThanOrEqual(30)
    expect(repeatsIn(bodiesOf(billing))).toBe(0)
  })
})

test('a send that SQS refuses for minutes is in no doubt, and is made later', async () => {
  const billing = await watchBilling()
  await billing.kill(invoices(5))
  const heal = billing.mend().inject({ kind: 'throttle', when: isSend })
  await billing.operate(ALL)
  await billing.advance('3m')
  heal()
  await billing.settle()
  expect(billing.done).toHaveLength(5)
  expect(await billing.operate(PROGRESS)).toMatchObject({ taken: 5, left: 0 })
})

test('a receipt counts the letters that come back after the run has stopped waiting', async () => {
  const billing = await watchBilling()
  await billing.kill(invoices(30))
  billing.fails = ({ body }) => !body.includes('inv-7"')
  expect((await billing.operate({ ...ALL, tolerance: 1 })).receipt).toMatchObject({ sent: 30, deadAgain: 0 })
  await billing.settle()

  const { count } = await billing.operate({ action: 'count', where: { run: 'run', outcome: 'deadAgain' } })
  expect(count).toBe(29)
  for (const run of [await billing.operate(PROGRESS), ...(await billing.operate({ action: 'runs' })).runs]) {
    expect(run.summary).toBe('Sent 30 letters: 1 not seen again, 29 dead again.')
  }
})

test('a cancelled run counts a letter that it sent, although a later run has given that letter back', async () => {
  const billing = await watchBilling()
  await billing.kill(invoices(1))
  const isSave = ({ input }) => input.Item?.pk.S === ':run#run' && billing.sends().length > 0
  const letItSave = billing.inject({ kind: 'deny', when: isSave })
  await billing.operate(ALL).catch(() => undefined)
  await billing.advance('20m')
  billing.inject({ kind: 'deny', when: isSend })
  await billing.operate({ ...ALL, runId: 'later', waitSeconds: 0 })
  expect(await billing.operate({ action: 'cancel', runId: 'later' })).toMatchObject({ leftBecause: { unconfirmed: 1 } })
  letItSave()

  const run = await billing.operate({ action: 'cancel', runId: 'run' })
  expect(run).toMatchObject({ taken: 1, left: 0, receipt: { deadAgain: 1 } })
})

test('the sweep reopens a letter that is replaying with no run to finish it', async () => {
  const billing = await watchBilling()
  const [id] = await billing.kill(invoices(1))
  billing.inject({ kind: 'deny', when: isSend })
  await billing.operate(ALL)
  // As when a claim reaches the table after its run has ended.
  const TableName = (await billing.operate({ action: 'consumers' })).table
  await billing.world.dynamodb.operations.DeleteItem({ TableName, Key: { pk: { S: ':run#run' } } })
  await billing.advance('3h')
  expect(await billing.list()).toMatchObject([{ id, replays: 1 }])
})
