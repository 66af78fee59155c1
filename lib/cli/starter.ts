/** What `reprieve init` writes. None of it cares whether the project is CommonJS or ES modules. */
export const STARTER = {
  'consumer.ts': `import { consumer, RejectedError } from 'sqs-reprieve'
import * as z from 'zod'

export const handler = consumer({
  schema: z.object({ eventId: z.string(), orderId: z.string(), quantity: z.int() }),
  key: (event) => event.eventId,
  subject: (event) => event.orderId,
  handle: async (event) => {
    // Your work goes here. A locked row or a timeout is tried again later: just let it throw.
    if (event.quantity < 1) throw new RejectedError('An order needs at least one item')
  },
})
`,

  'stack.ts': `import { App, Stack } from 'aws-cdk-lib'
import { Reprieve } from 'sqs-reprieve/cdk'

const stack = new Stack(new App(), 'Orders')
const reprieve = new Reprieve(stack, 'Reprieve')
reprieve.addConsumer('orders', { entry: 'consumer.ts' })
`,

  'consumer.test.ts': `import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startLocal } from 'sqs-reprieve/testing'
import { handler } from './consumer.js'

test('an order is handled, and an empty one is dead-lettered with its cause', async (t) => {
  const local = await startLocal(handler)
  t.after(() => local.stop())

  await local.send({ eventId: 'event-1', orderId: 'order-1', quantity: 2 })
  await local.send({ eventId: 'event-2', orderId: 'order-2', quantity: 0 })
  await local.settle()

  const letters = await local.deadLetterQueue()
  assert.equal(letters.length, 1)
  assert.match(letters[0]?.Body ?? '', /order-2/)
  assert.equal(letters[0]?.MessageAttributes?.['reprieve.class']?.StringValue, 'rejected')
})
`,

  'messages.jsonl': `{"eventId":"event-1","orderId":"order-1","quantity":2}
{"eventId":"event-1","orderId":"order-1","quantity":2}
{"eventId":"event-2","orderId":"order-2","quantity":0}
{"eventId":"event-3","orderId":"order-3","quantity":"two"}
`,
}
