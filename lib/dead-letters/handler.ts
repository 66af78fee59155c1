import * as z from 'zod'
import { ACTIONS, type Action, type AnswerTo, type Request } from './actions.ts'
import { oneOf } from './api/fields.ts'
import { createContext, type LambdaContext } from './context.ts'
import { removedConsumers } from './counters/backlog.ts'
import { Refusal } from './refusal.ts'

// Object.keys forgets that these are the keys of ACTIONS.
const NAMES = Object.keys(ACTIONS) as Action[]

/** The replay function. `actions.ts` lists what it can be asked. */
export function handler<const Asked>(event: Asked, lambda: LambdaContext): Promise<AnswerTo<Asked>>
export async function handler(event: unknown, lambda: LambdaContext): Promise<unknown> {
  const { action, ...request } = readRequest(event)
  const context = await createContext(lambda)
  // The request has passed this action's own schema.
  return ACTIONS[action].answer({ ...context, removed: await removedConsumers(context) }, request as never)
}

function readRequest(event: unknown): Request {
  const given = event ?? {}
  if (typeof given !== 'object' || Array.isArray(given)) {
    throw new Refusal('The request must be a JSON object. Send {} to see what is dead, and how to go on.')
  }
  if (Object.values(given).every((value) => value === undefined)) return { action: 'status' }
  if (!('action' in given)) {
    throw new Refusal(`The request has no "action". Send {} to see what is dead, or one of: ${NAMES.join(', ')}.`)
  }
  const { action, ...rest } = checked(z.looseObject({ action: oneOf(NAMES) }), given, 'The request')
  // TypeScript cannot tell that the fields are those of this action.
  return { action, ...checked<object>(ACTIONS[action].schema, rest, `"${action}"`) } as Request
}

function checked<Parsed>(schema: z.ZodType<Parsed>, given: unknown, owner: string): Parsed {
  const { success, data, error } = schema.safeParse(given)
  if (success) return data
  // A misspelt field is also a missing one, and its spelling is the more useful news.
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0]
  throw new Refusal(`${issue?.path.length ? `"${issue.path.join('.')}"` : owner} ${issue?.message}`)
}
