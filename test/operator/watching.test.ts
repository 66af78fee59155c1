import { describe, expect, test } from 'vitest'
import { ALL, invoice, invoices, PROGRESS, watchBilling } from './billing.ts'
import { idsUpTo, text } from './shop.ts'

test('letters with no error are grouped by type, or else by shape', async () => {
  const billing = await watchBilling({ type: '/kind' })
  const amounts = [1, 2, '3'].map((amount) => ({ amount, [`sku-100${amount}`]: true }))
  await billing.kill([{ kind: 'refund', invoiceId: 7 }, { kind: 'refund' }, invoice('inv-1'), ...amounts, '<xml/>'])

  const { groups, consumers } = await billing.operate({})
  expect(Object.fromEntries(groups.map(({ error, count }) => [error, count]))).toEqual({
    'NoCause (refund)': 2,
    'NoCause (invoice.created)': 1,
    'NoCause ({*: boolean, amount: number})': 2,
    'NoCause ({*: boolean, amount: string})': 1,
    'NoCause (not JSON)': 1,
  })
  expect(consumers).toMatchObject([{ name: 'billing', watched: true, letters: { open: 7 } }])
  expect(await billing.list({ subject: '7' })).toHaveLength(1)
  expect(await billing.watched.billing.deadLetterQueue()).toEqual([])
})

test('a patched letter arrives once with its attributes, and is shown as sent', async () => {
  const billing = await watchBilling()
  const attributes = { tenant: text('acme'), blob: { DataType: 'Binary', BinaryValue: new Uint8Array([0, 255]) } }
  const body = '{ "invoiceId": "inv-1", "amount": "7", "account": 9007199254740993 }'
  const [id] = await billing.kill([body], { attributes })
  const request = { ...ALL, patch: [{ op: 'replace', path: '/amount', value: 7 }] }
  expect((await billing.operate({ ...request, dryRun: true })).previews).toMatchObject([{ id, before: body }])

  expect(await billing.mend().operate(request)).toMatchObject({ state: 'finished', receipt: { waiting: 1 } })
  await billing.advance('2m')
  expect(billing.done).toMatchObject([
    {
      body: body.replace('"7"', '7'),
      messageAttributes: { tenant: { stringValue: 'acme' }, blob: { binaryValue: 'AP8=' } },
    },
  ])
  expect((await billing.operate(PROGRESS)).receipt).toMatchObject({ sent: 1, resolved: 0, waiting: 0 })
  expect(await billing.list({ status: 'sent' })).toMatchObject([{ id, status: 'sent' }])
  expect(await billing.list({ status: 'resolved' })).toEqual([])
  expect(await billing.operate({})).toMatchObject({
    allClear: true,
    consumers: [{ letters: { sent: 1, resolved: 0 } }],
  })
})

describe.each([false, true])('a bulk replay (FIFO: %s)', (fifo) => {
  const sendOptions = fifo ? { groupId: 'A' } : {}

  test('into a consumer that is still broken stops, and makes no second letter', async () => {
    const billing = await watchBilling({ fifo })
    const ids = await billing.kill(invoices(40), sendOptions)
    await billing.operate(ALL)
    await billing.settle()

    const run = await billing.operate(PROGRESS)
    expect(run).toMatchObject({ state: 'stopped', receipt: { deadAgain: run.taken } })
    expect(billing.sends().length).toBeLessThanOrEqual(14)
    expect((await billing.list({ status: 'any' })).map(({ id, status }) => [id, status]).sort()).toEqual(
      ids.map((id) => [id, 'open']).sort(),
    )
  })

  test('is warned by its dry run if the order matters', async () => {
    const billing = await watchBilling({ fifo })
    await billing.kill(invoices(1), sendOptions)
    const { summary } = await billing.operate({ ...ALL, dryRun: true })
    expect(summary.includes('later messages of the FIFO group may have run')).toBe(fifo)
  })

  test('into a mended one waits for its first few, then sends the rest, each once', async () => {
    const billing = await watchBilling({ fifo })
    await billing.kill(invoices(40), sendOptions)
    expect(await billing.mend().operate(ALL)).toMatchObject({
      state: 'running',
      taken: 10,
      waitingUntil: expect.any(String),
    })
    await billing.settle()
    const done = billing.done.map(({ body }) => JSON.parse(body).invoiceId)
    expect(fifo ? done : done.sort()).toEqual(fifo ? idsUpTo(40, 'inv') : idsUpTo(40, 'inv').sort())
  })
})

test('a replay sends no more while its first few sit in a queue that nobody reads', async () => {
  const billing = await watchBilling()
  await billing.kill(invoices(15))
  billing.world.sqs.queue(billing.settings.queueUrl).nextDueAt = () => Number.POSITIVE_INFINITY
  await billing.operate(ALL)
  await billing.settle()
  expect(await billing.operate(PROGRESS)).toMatchObject({ state: 'stopped', taken: 10 })
})

test('with a tolerance of 1, a replay does not wait', async () => {
  const billing = await watchBilling()
  await billing.kill(invoices(30))
  expect(await billing.operate({ ...ALL, tolerance: 1 })).toMatchObject({ state: 'finished', taken: 30 })
})

test('messages of the same content keep a letter each, and a new one is not taken for a replay', async () => {
  const billing = await watchBilling()
  await billing.kill(Array(8).fill('{}'))
  await billing.operate(ALL)
  await billing.settle()
  expect((await billing.list()).map(({ replays }) => replays)).toEqual(Array(8).fill(1))

  await billing.mend().operate({ action: 'replay', all: true })
  await billing.settle()
  billing.fails = () => true
  const [id] = await billing.kill(['{}'])
  expect(await billing.list()).toMatchObject([{ id, replays: 0 }])
})

test('a message that came back is one death, even if it is collected twice', async () => {
  const billing = await watchBilling()
  const [id] = await billing.kill(invoices(1))
  await billing.operate(ALL)
  await billing.settle()
  const heal = billing.inject({ kind: 'deny', when: ({ operation }) => operation === 'DeleteMessageBatch' })
  await billing.mend().operate({ action: 'replay', ids: [id] })
  heal()
  await billing.advance('2m')
  expect(await billing.list({ status: 'any' })).toMatchObject([{ id, status: 'sent', replays: 2 }])
  expect(await billing.watched.billing.deadLetterQueue()).toEqual([])
})

test('a message that the queue will never take is left open, and holds up no other', async () => {
  const billing = await watchBilling()
  const [large] = await billing.kill([invoice('large', { note: 'x'.repeat(2000) }), invoice('small')])
  const Attributes = { MaximumMessageSize: '1024' }
  billing.world.sqs.operations.SetQueueAttributes({ QueueUrl: billing.settings.queueUrl, Attributes })
  expect(await billing.mend().operate(ALL)).toMatchObject({
    state: 'finished',
    taken: 1,
    leftLetters: [{ id: large, outcome: 'unsendable', reason: expect.stringContaining('1024') }],
  })
  expect(await billing.list()).toMatchObject([{ id: large }])
})

test('a send that could not be recorded at first is not made again', async () => {
  const billing = await watchBilling()
  await billing.kill(invoices(1))
  billing.inject({
    kind: 'deny',
    times: 1,
    when: ({ operation, input }) => operation === 'PutItem' && JSON.stringify(input).includes('messageId'),
  })
  await billing.mend().operate(ALL)
  await billing.settle()
  expect(billing.done).toHaveLength(1)
})

test('without a queue, letters can be read but not replayed', async () => {
  const billing = await watchBilling()
  const [id] = await billing.kill(invoices(1))
  const { queueArn, queueUrl, ...registration } = billing.settings
  const Name = '/reprieve/local/consumers/billing'
  billing.world.ssm.operations.PutParameter({ Name, Value: JSON.stringify(registration), Overwrite: true })

  const reason = expect.stringContaining('Give watch() a queue')
  expect(await billing.operate({})).toMatchObject({ unreadable: [], consumers: [{ letters: { open: 1 } }] })
  expect(await billing.operate({ action: 'show', id })).toMatchObject({ unsendable: reason })
  expect((await billing.operate(ALL)).leftLetters).toMatchObject([{ outcome: 'unsendable', reason }])
})

describe('with nobody looking', () => {
  const unsettled = (billing) =>
    billing
      .logs()
      .map(({ line }) => line)
      .filter(({ UnsettledLetters }) => UnsettledLetters > 0)

  test('a letter is counted for its alarm within a minute', async () => {
    const billing = await watchBilling()
    await billing.kill(invoices(1))
    await billing.advance('1m')
    expect(unsettled(billing)).toMatchObject([{ Consumer: 'billing', UnsettledLetters: 1 }])
  })

  test('a letter rings its alarm even while the counters are behind', async () => {
    const billing = await watchBilling()
    billing.inject({
      kind: 'deny',
      when: ({ operation, input }) => operation === 'PutItem' && JSON.stringify(input).includes('journal'),
    })
    await billing.kill(invoices(1))
    await billing.advance('1m')
    expect(await billing.watched.billing.deadLetterQueue()).toEqual([])
    expect(unsettled(billing)[0]).toMatchObject({ Consumer: 'billing', UnsettledLetters: 1 })
  })

  test('a DLQ that keeps messages for one minute loses none', async () => {
    const billing = await watchBilling()
    const QueueUrl = billing.settings.deadLetterQueueUrl
    const { SetQueueAttributes, SendMessage } = billing.world.sqs.operations
    SetQueueAttributes({ QueueUrl, Attributes: { MessageRetentionPeriod: '60' } })
    await billing.advance('5s')
    SendMessage({ QueueUrl, MessageBody: 'first' })
    await billing.advance('58s')
    SendMessage({ QueueUrl, MessageBody: 'second' })
    await billing.advance('15s')
    expect(await billing.watched.billing.deadLetterQueue()).toEqual([])
    expect(await billing.list()).toHaveLength(2)
  })
})

describe('a message that its consumer puts in the DLQ itself', () => {
  const body = '{"amount":"7"}'

  test('is a letter of its own, although one with its body was just sent', async () => {
    const billing = await watchBilling()
    const [sent] = await billing.kill([body])
    await billing.mend().operate(ALL)
    await billing.settle()

    const id = billing.sendToDlq(body)
    expect(await billing.list()).toMatchObject([{ id, replays: 0 }])
    expect(await billing.list({ status: 'sent' })).toMatchObject([{ id: sent }])
  })

  test('stops the replay that it comes back from', async () => {
    const billing = await watchBilling()
    await billing.kill(invoices(40))
    billing.fails = (record) => !billing.sendToDlq(record.body)
    await billing.operate(ALL)
    await billing.settle()

    const { state, taken, receipt } = await billing.operate(PROGRESS)
    expect(taken).toBeLessThanOrEqual(14)
    expect({ state, receipt }).toMatchObject({ state: 'stopped', receipt: { deadAgain: taken } })
    expect(await billing.list({ run: 'run', outcome: 'deadAgain' })).toHaveLength(taken)
    expect(await billing.list()).toHaveLength(40)
  })

  test('is not taken for a discarded letter with the same body', async () => {
    const billing = await watchBilling()
    const large = 'x'.repeat(2000)
    const ids = await billing.kill([large])
    const Attributes = { MaximumMessageSize: '1024' }
    billing.world.sqs.operations.SetQueueAttributes({ QueueUrl: billing.settings.queueUrl, Attributes })
    await billing.operate(ALL)
    await billing.operate({ action: 'discard', ids, reason: 'Too large' })

    const id = billing.sendToDlq(large)
    expect(await billing.list()).toMatchObject([{ id }])
  })

  test("is collected as it is if its sender's record cannot be read, and holds up no other", async () => {
    const billing = await watchBilling()
    const requestContext = { condition: 'RetriesExhausted' }
    const record = JSON.stringify({ requestContext, requestPayload: {}, responsePayload: { trace: [{ toString: 1 }] } })
    const id = billing.sendToDlq(record)
    billing.sendToDlq(JSON.stringify({ Headers: { 'NServiceBus.MessageId': { toString: 1 } } }))
    billing.sendToDlq(body)
    expect(await billing.list()).toHaveLength(3)
    expect(await billing.operate({ action: 'show', id })).toMatchObject({ body: record })
  })
})
