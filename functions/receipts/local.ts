import { consumer } from 'sqs-reprieve'
import * as z from 'zod'

/** A consumer whose mail server refuses every connection while `isDown` says so. It runs only on the local AWS. */
export function receipts(isDown: () => boolean) {
  const mailServer = { calls: 0, sent: 0 }
  const handler = consumer({
    schema: z.object({ orderId: z.string() }),
    key: (order) => order.orderId,
    subject: (order) => order.orderId,
    handle: async () => {
      mailServer.calls++
      if (isDown()) throw Object.assign(new Error('connect ECONNREFUSED mail.example:587'), { code: 'ECONNREFUSED' })
      mailServer.sent++
    },
  })
  return { handler, mailServer }
}
