import type { StandardSchemaV1 } from '@standard-schema/spec'
import { isHolder } from '../../message/json.ts'
import type { Schema } from '../options.ts'

/** What zod and zod/mini have beside the standard. */
interface ZodSchema {
  def: object
  safeParseAsync(payload: unknown): Promise<{ data?: unknown; error?: StandardSchemaV1.FailureResult }>
}

/** Below this, compiling a parser adds more to a cold start than it ever saves. */
const MIN_COMPILED_LENGTH = 4096

/**
 * zod's `validate` first tries a compiled, synchronous parser, which is several times as fast. But if it then meets an
 * async refinement, it starts that a second time and leaves the first promise unawaited. So it gets only a schema that
 * holds none of the team's functions. `z.compile` cannot tell: it misses a plain function that returns a promise.
 */
export async function validate(
  schema: Schema<unknown>,
  payload: unknown,
  bodyLength: number,
): Promise<{ value?: unknown; issues?: readonly StandardSchemaV1.Issue[] }> {
  if (!isZod(schema) || (bodyLength >= MIN_COMPILED_LENGTH && isDeclarative(schema)))
    return schema['~standard'].validate(payload)
  const { data, error } = await schema.safeParseAsync(payload)
  return { value: data, issues: error?.issues }
}

const isZod = (value: unknown): value is ZodSchema => typeof Object(value).safeParseAsync === 'function'

const declarative = new WeakMap<object, boolean>()
/** A schema that a function builds recursively has no end. */
const MAX_PARTS = 10_000
/** In a definition: what zod never awaits. `defaultValue` is a getter that calls the team's function. */
const NEVER_AWAITED = ['error', 'when', 'defaultValue']
/** A check does not show its definition, so it goes by its class. Any class but these may hold a function. */
const INERT_CLASS =
  /^(RegExp|\$ZodCheck((Less|Greater)Than|MultipleOf|(Min|Max)(Length|Size)|\w+(Equals|Format|Case|With)|Regex|Includes))$/

function isDeclarative(schema: ZodSchema): boolean {
  const known = declarative.get(schema) ?? !mayHoldFunction(schema)
  declarative.set(schema, known)
  return known
}

function mayHoldFunction(schema: ZodSchema): boolean {
  const parts = new Set<unknown>([schema])
  // A Set's iterator also visits what is added on the way.
  for (const part of parts) {
    const members = membersOf(part)
    if (!members || parts.size > MAX_PARTS) return true
    for (const member of members) parts.add(member)
  }
  return false
}

/** Nothing, for a function or for what cannot be looked into. */
function membersOf(part: unknown): unknown[] | undefined {
  if (!isHolder(part)) return typeof part === 'function' ? undefined : []
  if (isZod(part)) {
    const names = part.def && Object.keys(part.def).filter((name) => !NEVER_AWAITED.includes(name))
    return names?.map((name) => Reflect.get(part.def, name))
  }
  const className = Object.getPrototypeOf(part)?.constructor?.name ?? 'Object'
  if (className === 'Object' || className === 'Array') return Object.values(part)
  return INERT_CLASS.test(className) ? [] : undefined
}
