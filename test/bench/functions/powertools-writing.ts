// Powertools as documented, with a job that stores each order.
import { DynamoDBClient } from '@aws-sdk/client-dynamodb'
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb'
import { handle } from './job.ts'
import { parsing } from './powertools-parsing.ts'
import { powertools } from './powertools-parts.ts'

const documents = DynamoDBDocument.from(new DynamoDBClient())

export const handler = powertools({
  ...parsing,
  async job(order) {
    await documents.put({ TableName: process.env.IDEMPOTENCY_TABLE, Item: { id: order.orderId, ...order } })
    await handle(order)
  },
})
