import { createRequire } from 'node:module'
import { ServiceError } from './service-error.ts'

const require = createRequire(import.meta.url)
const modules = new Map<string, ReturnType<typeof require>>()

function load(path: string) {
  if (!modules.has(path)) modules.set(path, require(`dynalite/${path}`))
  return modules.get(path)
}

export const itemSize = (item: unknown): number => load('db').itemSize(item)

type Done = (error: unknown, output?: unknown) => void

/** Runs dynalite's validation and action for one operation, as its HTTP server would. */
export function perform(store: object, operation: string, input: object, done: Done): void {
  const { checkTypes, checkValidations, toLowerFirst } = load('validations')
  const { types, custom } = load(`validations/${toLowerFirst(operation)}`)
  let data: object
  try {
    // dynalite changes its input.
    data = checkTypes(JSON.parse(JSON.stringify(input)), types)
    checkValidations(data, types, custom, store)
  } catch (error) {
    done(serviceErrorOf(error))
    return
  }
  load(`actions/${toLowerFirst(operation)}`)(store, data, (error: unknown, output: unknown) =>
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
