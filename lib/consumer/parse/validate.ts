import { isHolder } from '../../message/json.ts'
import type { SchemaIssue } from '../../message/schema-issues.ts'
import type { Schema, Validated } from '../options.ts'

interface ZodSchema {
  safeParseAsync(payload: unknown): Promise<{ data?: unknown; error?: { issues: SchemaIssue[] } }>
}

/** Below this, compiling a parser adds more to a cold start than it ever saves. */
const MIN_COMPILED_LENGTH = 4096

/**
 * zod's `validate` first tries a compiled, synchronous parser, which is seven times as fast. But if it then meets an
 * async refinement, it starts that a second time and leaves the first promise unawaited. So it gets only a schema that
 * holds none of the team's functions.
 */
export async function validate(
  schema: Schema<unknown> & Partial<ZodSchema>,
  payload: unknown,
  bodyLength: number,
): Promise<Validated> {
  if (!schema.safeParseAsync || (bodyLength >= MIN_COMPILED_LENGTH && isDeclarative(schema)))
    return schema['~standard'].validate(payload)
  const { data, error } = await schema.safeParseAsync(payload)
  return { value: data, issues: error?.issues }
}

const declarative = new WeakMap<object, boolean>()
/** A schema that a function builds recursively has no end. */
const MAX_PARTS = 10_000
/** In a definition: what zod never awaits. `defaultValue` is a getter that calls the team's function. */
const NEVER_AWAITED = ['error', 'when', 'defaultValue']

function isDeclarative(schema: object): boolean {
  const known = declarative.get(schema) ?? ('_zod' in schema && !holdsFunction(schema))
  declarative.set(schema, known)
  return known
}

function holdsFunction(schema: object): boolean {
  const parts = new Set<unknown>([schema])
  // A Set's iterator also visits what is added on the way.
  for (const part of parts) {
    const definition = Object(part)._zod?.def
    if (typeof part === 'function' || definition?.check === 'custom' || parts.size > MAX_PARTS) return true
    const holder = definition ?? part
    for (const key of isHolder(holder) ? Object.keys(holder) : []) {
      if (!definition || !NEVER_AWAITED.includes(key)) parts.add(holder[key])
    }
  }
  return false
}
