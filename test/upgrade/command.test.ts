// Today's command against a stack that still runs release 0.1.0.
import { expect, onTestFinished, test } from 'vitest'
import { invoker } from '../../lib/cli/aws/clients.ts'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { accountOf } from '../cli/account.ts'
import { reprieve } from '../cli/command.ts'

const letters = { open: 0, replaying: 0, resolved: 0, discarded: 0 }
const intake = { collected: 0, left: 0, problems: [] }
const consumers = [{ name: 'shop', fifo: false, queue: { waiting: 0, inFlight: 0 }, letters }]

/** Answers and refusals in the shapes and words of that release. */
const ANSWERS = {
  status: { summary: 'No open letters.', consumers, groups: [], runs: [], intake, now: '2027-01-02T13:36:20.461Z' },
  consumers: { deployment: 'local', consumers: [] },
  list: { letters: [], intake },
  replay: { taken: 1 },
}

function refusalOf(event) {
  if (Object.keys(event).length > 0 && !event.action) return 'The request has no "action". Send {} to see what is dead.'
  if (['retrying', 'blocked'].includes(event.where?.status)) return `"where.status" cannot be "${event.where.status}".`
  const unknown = Object.keys(event).find((name) => ['proof', 'ifReplays', 'to'].includes(name))
  return unknown && `"${event.action}" has no field "${unknown}".`
}

async function oldStack() {
  const { cloud, world } = await startCloudAndWorld({ consumers: { shop: { handler: async () => {} } } })
  onTestFinished(cloud.stop)
  world.lambda.define(cloud.replayFunction, async (event) => {
    if (refusalOf(event)) throw Object.assign(new Error(refusalOf(event)), { name: 'BadRequest' })
    return ANSWERS[event.action ?? 'status']
  })
  await accountOf(cloud)
  const credentials = { accessKeyId: 'ann', secretAccessKey: 'local' }
  return invoker({ endpoint: cloud.endpoint, region: 'us-east-1', credentials }, cloud.replayFunction)
}

test('status and list work, although that release refuses a proof of identity', async () => {
  await oldStack()
  expect(await reprieve(['status'])).toMatchObject({ code: 0, out: expect.stringContaining('No open letters.') })
  expect(await reprieve(['list'])).toMatchObject({ code: 0, out: 'No letter matches.\n' })
})

test('so does an edit, but an option that the operator chose is never dropped', async () => {
  const operate = await oldStack()
  expect(await operate({})).toMatchObject({ access: { operate: true }, incidents: [] })
  expect(await operate({ action: 'consumers' })).toMatchObject({ watched: [] })
  expect(await operate({ action: 'replay', ids: ['a'], body: '{}', ifReplays: 0 })).toEqual({ taken: 1 })
  await expect(operate({ action: 'replay', ids: ['a'], to: 'other' })).rejects.toThrow('has no field "to"')
})
