import type { Operations } from './account.ts'
import { perform, performNow } from './dynalite.ts'
import { store } from './dynamodb-store.ts'
import { isWhole, ServiceError } from './service-error.ts'

type Item = Record<string, unknown>

export interface Write {
  TableName: string
  Key?: Item
  Item?: Item
  ReturnValuesOnConditionCheckFailure?: string
}

type Action = Partial<Record<keyof typeof ACTIONS, Write>>

// A condition check is a delete that is always undone.
const ACTIONS = { Put: 'PutItem', Update: 'UpdateItem', Delete: 'DeleteItem', ConditionCheck: 'DeleteItem' }
const AS_THEY_ARE = ['DescribeTable', 'GetItem', 'BatchWriteItem']

/** DynamoDB is dynalite, with what it lacks and handlers commonly use: transactions, and the item on a failed condition. */
export function dynamodb() {
  const tables = store()

  function keyOf({ TableName, Key, Item }: Write): Item {
    type Described = { Table: { KeySchema: { AttributeName: string }[] } }
    const { KeySchema } = performNow<Described>(tables, 'DescribeTable', { TableName }).Table
    return Object.fromEntries(KeySchema.map(({ AttributeName: name }) => [name, (Key ?? Item)?.[name]]))
  }

  function write(operation: string, input: Write, keep = true): object {
    try {
      return tables.atomically(() => performNow(tables, operation, input), { keep })
    } catch (error) {
      if (failedItsCondition(error) && input.ReturnValuesOnConditionCheckFailure === 'ALL_OLD') {
        error.details = performNow(tables, 'GetItem', { TableName: input.TableName, Key: keyOf(input) })
      }
      throw error
    }
  }

  function reasonOf([kind, input]: [string, Write]) {
    try {
      write(Reflect.get(ACTIONS, kind), input, kind !== 'ConditionCheck')
      return { Code: 'None' }
    } catch (error) {
      if (!failedItsCondition(error)) throw error
      return { Code: 'ConditionalCheckFailed', Message: error.message, ...error.details }
    }
  }

  const streamed = (operation: string) => (input: object) =>
    new Promise((resolve, reject) => {
      perform(tables, operation, input, (error, output) => (error ? reject(error) : resolve(output)))
    })

  const operations = {
    ...Object.fromEntries(AS_THEY_ARE.map((name) => [name, (input: object) => performNow(tables, name, input)])),
    CreateTable: (input: object) => performNow(tables, 'CreateTable', input),
    PutItem: (input: Write) => write('PutItem', input),
    UpdateItem: (input: Write) => write('UpdateItem', input),
    DeleteItem: (input: Write) => write('DeleteItem', input),
    Query: streamed('Query'),
    Scan: streamed('Scan'),
    ListTables: () => ({ TableNames: tables.tableNames() }),

    DeleteTable(input: { TableName: string }) {
      const { Table } = performNow<{ Table: object }>(tables, 'DescribeTable', input)
      tables.drop(input.TableName)
      return { TableDescription: { ...Table, TableStatus: 'DELETING' } }
    },

    BatchGetItem(input: object) {
      const output = performNow<{ Responses: Record<string, Item[]> }>(tables, 'BatchGetItem', input)
      // dynalite shuffles with Math.random, which no seed repeats. This order is as unrelated to the request's.
      for (const items of Object.values(output.Responses)) {
        const texts = new Map(items.map((item) => [item, JSON.stringify(item)]))
        items.sort((a, b) => (String(texts.get(a)) < String(texts.get(b)) ? 1 : -1))
      }
      return output
    },

    TransactGetItems: ({ TransactItems }: { TransactItems: { Get: object }[] }) => ({
      Responses: TransactItems.map(({ Get }) => performNow(tables, 'GetItem', Get)),
    }),

    TransactWriteItems({ TransactItems = [] }: { TransactItems?: Action[] }) {
      const actions = TransactItems.flatMap((action) => Object.entries(action))
      const targets = new Set(actions.map(([, input]) => JSON.stringify([input.TableName, keyOf(input)])))
      if (!isWhole(actions.length, 1, 100) || targets.size < actions.length) {
        throw new ServiceError('ValidationException', 'A transaction has 1 to 100 actions, and no two on one item.')
      }
      tables.atomically(() => {
        const CancellationReasons = actions.map(reasonOf)
        const codes = CancellationReasons.map(({ Code }) => Code)
        if (codes.every((code) => code === 'None')) return
        const message = `Transaction cancelled, please refer cancellation reasons for specific reasons [${codes.join(', ')}]`
        throw Object.assign(new ServiceError('TransactionCanceledException', message), {
          details: { CancellationReasons },
        })
      })
    },
  } satisfies Operations

  return { operations }
}

function failedItsCondition(error: unknown): error is ServiceError {
  return error instanceof ServiceError && error.name === 'ConditionalCheckFailedException'
}
