import { LockedError, RejectedError } from 'sqs-reprieve'
import { expect, test } from 'vitest'
import { failingFor, scene } from './scene.ts'

/** Blocks this many messages, and replays their letter while ten more arrive for each invocation. */
async function drain(blocked) {
  let sent = 0
  let isArriving = false
  let invocations = 0
  const fail = failingFor('0', new RejectedError(), 1)
  // A short timeout, so that the drain takes many invocations.
  const local = await scene({ handle: fail }, { fifo: true, timeoutSeconds: 1 })
  const send = async (count) => {
    for (let left = count; left > 0; left--) await local.send({ id: String(sent++) }, { groupId: 'only' })
  }
  local.handler.after(async () => {
    if (!isArriving) return
    invocations++
    if (local.calls.length <= blocked) await send(10)
  })

  await send(1 + blocked)
  await local.settle()
  expect((await local.operate({})).consumers[0].blocked).toBe(blocked)
  isArriving = true
  await local.operate({ action: 'replay', all: true, waitSeconds: 0 })
  await local.settle()

  expect(local.handled().slice(1)).toEqual(Array.from({ length: sent }, (_, index) => String(index)))
  expect(await local.operate({})).toMatchObject({ allClear: true })
  return { sent, invocations, perMessage: local.requests().length / sent }
}

test('10,000 blocked messages drain in order under steady arrivals, with requests in step with messages', async () => {
  const [few, many] = [await drain(1000), await drain(10_000)]
  expect(many.invocations).toBeGreaterThan(10)
  expect(many.perMessage).toBeCloseTo(10, 0)
  expect(many.perMessage).toBeLessThan(1.1 * few.perMessage)
})

test('a group is still in order when its letter is fixed three weeks later', async () => {
  const local = await scene({ handle: failingFor('created', new RejectedError(), 1) }, { fifo: true })
  await local.sendAll(['created', 'paid', 'cancelled'], { groupId: 'order-1' })
  await local.advance('21d')
  await local.operate({ action: 'replay', all: true })
  await local.settle()
  expect(local.handled()).toEqual(['created', 'created', 'paid', 'cancelled'])
})

test('a group goes on when the delivery that drove it has used half its receives', async () => {
  const faults = [failingFor('dead', new RejectedError(), 1), failingFor('slow', new LockedError(), 600)]
  const handle = (event) => faults.map((fault) => fault(event))
  const local = await scene({ handle, policy: { locked: { attempts: 1000, wait: '1s' } } }, { fifo: true })
  await local.sendAll(['dead', 'slow', 'last'], { groupId: 'only' })
  await local.settle()
  await local.operate({ action: 'replay', all: true, waitSeconds: 1 })
  await local.settle()
  expect(local.calls.slice(-2)).toMatchObject([{ id: 'slow', attempt: 601 }, { id: 'last' }])
  expect(local.calls.at(-1).at).toBeLessThan(15 * 60_000)
})
