/// <reference path="./dynalite-modules.d.ts" />
// dynalite's private files, imported by name so that the build can bundle them without its native LevelDB.
import batchGetItem from 'dynalite/actions/batchGetItem.js'
import batchWriteItem from 'dynalite/actions/batchWriteItem.js'
import createTable from 'dynalite/actions/createTable.js'
import deleteItem from 'dynalite/actions/deleteItem.js'
import describeTable from 'dynalite/actions/describeTable.js'
import getItem from 'dynalite/actions/getItem.js'
import putItem from 'dynalite/actions/putItem.js'
import query from 'dynalite/actions/query.js'
import scan from 'dynalite/actions/scan.js'
import updateItem from 'dynalite/actions/updateItem.js'
import db from 'dynalite/db/index.js'
import batchGetItemRules from 'dynalite/validations/batchGetItem.js'
import batchWriteItemRules from 'dynalite/validations/batchWriteItem.js'
import createTableRules from 'dynalite/validations/createTable.js'
import deleteItemRules from 'dynalite/validations/deleteItem.js'
import describeTableRules from 'dynalite/validations/describeTable.js'
import getItemRules from 'dynalite/validations/getItem.js'
import validations from 'dynalite/validations/index.js'
import putItemRules from 'dynalite/validations/putItem.js'
import queryRules from 'dynalite/validations/query.js'
import scanRules from 'dynalite/validations/scan.js'
import updateItemRules from 'dynalite/validations/updateItem.js'
import { ServiceError } from './service-error.ts'

const OPERATIONS = {
  BatchGetItem: [batchGetItem, batchGetItemRules],
  BatchWriteItem: [batchWriteItem, batchWriteItemRules],
  CreateTable: [createTable, createTableRules],
  DeleteItem: [deleteItem, deleteItemRules],
  DescribeTable: [describeTable, describeTableRules],
  GetItem: [getItem, getItemRules],
  PutItem: [putItem, putItemRules],
  Query: [query, queryRules],
  Scan: [scan, scanRules],
  UpdateItem: [updateItem, updateItemRules],
}

export const itemSize: (item: unknown) => number = db.itemSize

type Done = (error: unknown, output?: unknown) => void

/** Runs dynalite's validation and action for one operation, as its HTTP server would. */
export function perform(store: object, operation: string, input: object, done: Done): void {
  const { checkTypes, checkValidations } = validations
  const [action, { types, custom }] = Reflect.get(OPERATIONS, operation)
  let data: object
  try {
    // dynalite changes its input.
    data = checkTypes(JSON.parse(JSON.stringify(input)), types)
    checkValidations(data, types, custom, store)
  } catch (error) {
    done(serviceErrorOf(error))
    return
  }
  action(store, data, (error: unknown, output: unknown) =>
    error ? done(serviceErrorOf(error)) : done(undefined, JSON.parse(JSON.stringify(output ?? {}))),
  )
}

/** For all but Query and Scan, which read a stream. */
export function performNow<Output = object>(store: object, operation: string, input: object): Output {
  let result: { error: unknown; output: unknown } = { error: new Error(`${operation} did not finish.`), output: {} }
  perform(store, operation, input, (error, output) => {
    result = { error, output }
  })
  if (result.error) throw result.error
  // Each caller names the output of its own operation.
  return result.output as Output
}

function serviceErrorOf(error: unknown): unknown {
  const { statusCode, body } = Object(error)
  if (!statusCode) return error
  const name = body.__type.split('#').at(-1)
  return new ServiceError(name, body.message || body.Message || name, statusCode)
}
