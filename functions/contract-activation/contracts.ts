import { DynamoDBClient } from '@aws-sdk/client-dynamodb'
import { DynamoDBDocumentClient, GetCommand, UpdateCommand } from '@aws-sdk/lib-dynamodb'
import type { DynamoTransaction } from 'sqs-reprieve/dynamodb'
import * as z from 'zod'

const Contract = z.object({
  status: z.enum(['pending', 'under-review', 'active', 'cancelled']),
})

// One try, with a short timeout: the consumer's policy does the retrying.
const requestHandler = { requestTimeout: 2000, throwOnRequestTimeout: true }
const dynamodb = DynamoDBDocumentClient.from(new DynamoDBClient({ maxAttempts: 1, requestHandler }))

const row = (contractId: string) => ({ TableName: process.env.CONTRACTS_TABLE, Key: { contractId } })

export const contracts = {
  async find(contractId: string, abortSignal: AbortSignal) {
    const { Item } = await dynamodb.send(new GetCommand({ ...row(contractId), ConsistentRead: true }), { abortSignal })
    return Item && Contract.parse(Item)
  },

  /** It is written when the handler returns, together with the event's key. */
  activate(tx: DynamoTransaction, contractId: string, eventId: string) {
    tx.add({
      Update: {
        ...row(contractId),
        UpdateExpression: 'SET #status = :active, activatedBy = :eventId',
        ConditionExpression: '#status = :pending',
        ExpressionAttributeNames: { '#status': 'status' },
        ExpressionAttributeValues: { ':active': 'active', ':pending': 'pending', ':eventId': eventId },
      },
    })
  },

  async noteRefundDue(contractId: string, eventId: string, abortSignal: AbortSignal) {
    const update = new UpdateCommand({
      ...row(contractId),
      UpdateExpression: 'ADD refundsDue :events',
      ExpressionAttributeValues: { ':events': new Set([eventId]) },
    })
    await dynamodb.send(update, { abortSignal })
  },
}
