import { consumer, LockedError, RejectedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { schema, watch } from '../scenarios/scene.ts'
import { refused } from './outage.ts'

/** Two messages are parked. SQS then delivers the first once more, although it has left the queue. */
async function parkedAndDeliveredAgain(errorOfCopy, meanwhile = (_local) => {}) {
  const done = []
  const firstDeliveries = []
  let fault = refused
  let stray: object | undefined
  const handler = consumer({
    schema,
    incident: { after: 2 },
    handle({ id }) {
      if (id === 'other') return
      if (fault) throw fault()
      done.push(id)
    },
  })
  const local = await watch(async (event, context) => {
    firstDeliveries.push(...event.Records)
    if (stray) await handler({ Records: [stray] }, context)
    stray = undefined
    return handler(event, context)
  })
  await local.sendAll(['a', 'b'])
  await local.advance('40s')
  expect(local.depths()).toMatchObject({ workQueue: 0, scheduled: 0 })

  const undo = meanwhile(local)
  ;[stray, fault] = [firstDeliveries[0], errorOfCopy]
  await local.send({ id: 'other' })
  await local.advance('1s')
  undo?.()
  fault = undefined
  return Object.assign(local, { done })
}

test.each([
  ['a short wait', refused],
  ['a long wait', () => new LockedError()],
])('a parked message stays parked when a stray copy earns %s', async (_, error) => {
  const local = await parkedAndDeliveredAgain(error, ({ inject }) =>
    inject({ kind: 'deny', when: ({ service }) => service === 'scheduler' }),
  )
  await local.settle()
  expect(local.done.sort()).toEqual(['a', 'b'])
})

test('a parked message becomes a letter when a stray copy dies and cannot reach the DLQ', async () => {
  const local = await parkedAndDeliveredAgain(
    () => new RejectedError(),
    ({ inject }) => inject({ kind: 'deny', when: ({ operation }) => operation === 'SendMessageBatch' }),
  )
  await local.operate({ action: 'replay', all: true })
  await local.settle()
  expect(local.done.sort()).toEqual(['a', 'b'])
})

test('a stray copy that fails does not shorten the wait that the message has earned', async () => {
  const errors = [new LockedError('Held', { retryAfter: '1h' }), refused()]
  const handler = consumer({ schema, handle: () => errors.length > 0 && Promise.reject(errors.shift()) })
  const local = await watch(async (event, context) => {
    if (errors.length > 0) await handler(event, context)
    return handler(event, context)
  })
  await local.send({ id: 'a' })
  await local.advance('59m')
  expect(local.statuses()).not.toContain('done')
  await local.settle()
  expect(local.statuses()).toContain('done')
})
