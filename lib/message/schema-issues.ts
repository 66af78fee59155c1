import type { StandardSchemaV1 } from '@standard-schema/spec'
import { InvalidMessageError } from './invalid.ts'
import { isHolder } from './json.ts'
import { excerpt } from './text.ts'

/** What a schema found wrong. Its message, and any key of its path, may come from the payload. */
interface SchemaIssue extends StandardSchemaV1.Issue {
  /** Only zod's codes are read. */
  readonly code?: unknown
  readonly expected?: unknown
}

const MAX_ISSUES = 20
const MAX_ISSUES_IN_MESSAGE = 3

const READ_EXACTLY = 'JavaScript would round an integer this long: read it with z.coerce.bigint() or z.coerce.string().'

/** What the log says in place of the schema's own message, by the issue's code. */
const PROBLEMS: Record<string, string> = {
  custom: 'fails a refinement',
  invalid_format: 'has the wrong format',
  invalid_key: 'is a key that is not allowed',
  invalid_union: 'matches none of its alternatives',
  invalid_value: 'is not an allowed value',
  too_big: 'is too big',
  too_small: 'is too small',
  unrecognized_keys: 'has unrecognized keys',
}

/**
 * The error for a payload that fails its schema. Its `issues` keep the schema's words and go only to the table. Its
 * message and `paths` go to logs and SQS attributes, so they hold nothing of the payload.
 */
export function schemaError(
  schema: object,
  found: readonly SchemaIssue[],
  payload: unknown,
  advice?: { code: string; message: string },
): InvalidMessageError {
  // ArkType's lists are subclasses of Array, with methods of their own.
  const first = Array.from(found).slice(0, MAX_ISSUES)
  const keys = first.map(({ path = [] }) => Array.from(path, (step) => (typeof step === 'object' ? step.key : step)))
  const paths = withoutPayloadKeys(schema, keys).map(pathText)
  const issues = first.map(({ message }, index) => ({ path: pathText(keys[index]), message: excerpt(message, 300) }))
  if (advice) return new InvalidMessageError(advice.code, advice.message, { issues, paths })

  const values = keys.map((path) => path.reduce((holder: unknown, key) => Object(holder)[key], payload))
  const problems = first
    .slice(0, MAX_ISSUES_IN_MESSAGE)
    .map((issue, index) => `${paths[index]}: ${problemOf(issue, values[index])}`)
  if (found.length > problems.length) problems.push(`and ${found.length - problems.length} more`)
  const hint = values.some((value) => typeof value === 'bigint') ? ` ${READ_EXACTLY}` : ''
  const message = `The body fails the schema. ${problems.join('; ')}.${hint}`
  return new InvalidMessageError('SCHEMA', message, { issues, paths })
}

function problemOf({ code, expected }: SchemaIssue, value: unknown): string {
  if (code !== 'invalid_type') return PROBLEMS[String(code)] ?? (value === undefined ? 'is missing' : 'is not valid')
  const received = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value
  return `expected ${expected}, received ${received}`
}

/** Throws if `event` holds one of the `exact` integers as a number, since a schema that coerces rounds in silence. */
export function refuseRounding(schema: object, event: unknown, exact: bigint[]): void {
  const path = pathToAny(new Set(exact.map(Number)), event, new Set())
  if (!path) return
  const paths = withoutPayloadKeys(schema, [path]).map(pathText)
  const issues = [{ path: pathText(path), message: READ_EXACTLY }]
  throw new InvalidMessageError('SCHEMA', `The schema rounds ${paths[0]}. ${READ_EXACTLY}`, { issues, paths })
}

function pathToAny(wanted: Set<unknown>, value: unknown, seen: Set<object>): PropertyKey[] | undefined {
  if (wanted.has(value)) return []
  if (!isHolder(value) || seen.has(value)) return undefined
  seen.add(value)
  for (const [key, member] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const path = pathToAny(wanted, member, seen)
    if (path) return [key, ...path]
  }
  return undefined
}

function pathText(path: PropertyKey[] = []): string {
  return excerpt(path.map(String).join('.'), 120) || '(root)'
}

const declaredKeys = new WeakMap<object, Set<PropertyKey>>()

/** Writes `*` for each key that the schema does not declare, such as a key of a record, which may be an address. */
function withoutPayloadKeys(schema: object, paths: PropertyKey[][]): PropertyKey[][] {
  const isDeclared = (key: PropertyKey) => typeof key === 'number' || declaredKeys.get(schema)?.has(key)
  // A lazy part of a schema exists only once a payload has reached it, so an unknown key is a reason to look again.
  if (!paths.flat().every(isDeclared)) declaredKeys.set(schema, wordsIn(schema))
  return paths.map((path) => path.map((key) => (isDeclared(key) ? key : '*')))
}

/** Validators have no common way to list their fields, but each keeps their names as keys or strings inside it. */
function wordsIn(schema: object): Set<PropertyKey> {
  const names = new Set<PropertyKey>()
  const objects = new Set([schema])
  // A Set's iterator also visits what is added on the way.
  for (const object of objects) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(object))) {
      names.add(name)
      if (typeof value === 'string') names.add(value)
      if (Object(value) === value) objects.add(value)
    }
  }
  return names
}
