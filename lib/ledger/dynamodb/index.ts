export { dynamoInbox } from './inbox.ts'
export type { DynamoTransaction, TransactItem } from './transaction.ts'
