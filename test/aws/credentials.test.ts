import { consumer } from 'sqs-reprieve'
import { describe, expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { HOST } from '../../lib/aws/host.ts'
import { network } from '../../lib/aws/network.ts'
import { startCloud } from '../../lib/local/cloud.ts'

/** A consumer whose function has lost these variables. */
async function without(...names) {
  const handled = []
  const strip = (env) => Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)))
  const orders = consumer({ schema: z.object({}), handle: (event) => void handled.push(event) })
  const handler = (event, context) =>
    orders(event, { ...context, [HOST]: { ...context[HOST], env: strip(context[HOST].env), send: undefined } })
  const cloud = await startCloud({ consumers: { orders: { handler } } })
  onTestFinished(cloud.stop)
  return { cloud, handled, env: strip(cloud.env) }
}

describe.each(['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'])('with no %s', (name) => {
  test.each([
    ['dynamodb', 'GetItem'],
    ['sqs', 'GetQueueAttributes'],
  ])('a call to %s is not sent or retried, and its error names the variable', async (service, operation) => {
    const { cloud, env } = await without(name)
    await expect(network(env)({ service, operation, input: {}, timeoutMs: 5000 })).rejects.toMatchObject({
      name: 'MissingCredentials',
      message: expect.stringContaining(`${name} is not set`),
      retryable: false,
    })
    expect(cloud.requests()).toEqual([])
  })
})

test('a consumer with no credentials logs the cause, and leaves its message on the queue', async () => {
  const { cloud, handled } = await without('AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY')
  await cloud.consumers.orders.send({})
  await cloud.advance('1s')
  expect(JSON.stringify(cloud.logs())).toContain('AWS_ACCESS_KEY_ID is not set')
  expect([handled, cloud.consumers.orders.depths()]).toMatchObject([[], { workQueue: 1, deadLetterQueue: 0 }])
})
