// A job that stores each order, on the DynamoDB inbox.
import { consumer } from 'sqs-reprieve'
import { dynamoInbox } from 'sqs-reprieve/dynamodb'
import { handle, schema } from './job.ts'

export const handler = consumer({
  schema,
  key: (order) => order.eventId,
  subject: (order) => order.orderId,
  ledger: dynamoInbox(),
  async handle(order, { tx }) {
    tx.add({ Put: { TableName: process.env.IDEMPOTENCY_TABLE, Item: { id: order.orderId, ...order } } })
    await handle(order)
  },
})
