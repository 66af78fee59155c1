// Today's command against a stack that still runs release 0.1.0.
import { expect, onTestFinished, test } from 'vitest'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { accountOf } from '../cli/account.ts'
import { reprieve } from '../cli/command.ts'

/** In the words of that release, which knows no proof of identity. */
function refusalOf({ action }) {
  return action ? `"${action}" has no field "proof".` : 'The request has no "action". Send {} to see what is dead.'
}

test.each(['status', 'doctor', 'restore letter-1'])('%s fails, and says to deploy the stack again', async (line) => {
  const { cloud, world } = await startCloudAndWorld({ consumers: { shop: { handler: async () => {} } } })
  onTestFinished(cloud.stop)
  world.lambda.define(cloud.replayFunction, async (event) => {
    throw Object.assign(new Error(refusalOf(event)), { name: 'BadRequest' })
  })
  await accountOf(cloud)
  const advice = /^error: \S+ is of release 0\.1\.0, .* Deploy its stack again[^\n]*\n$/
  expect(await reprieve(line.split(' '))).toMatchObject({ code: 1, out: '', err: expect.stringMatching(advice) })
})
