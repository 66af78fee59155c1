import * as z from 'zod'
import type { Proof } from '../aws/sts.ts'
import { audit } from './access/audit.ts'
import { type Caller, identify, proofSchema } from './access/identity.ts'
import { confinedTo, requireAllowed, scopeOf } from './access/scope.ts'
import { ACTIONS, type Action, type AnswerTo, effectOf, type Request } from './actions/actions.ts'
import { type NextStep, oneOf } from './api/fields.ts'
import { createContext, type LambdaContext, type OperatorContext } from './context.ts'
import { isStaleTick } from './maintenance/run-jobs.ts'
import { withRegistry } from './registry.ts'
import { RequestError } from './request-error.ts'

// Object.keys forgets that these are the keys of ACTIONS.
const NAMES = Object.keys(ACTIONS) as Action[]

interface Sent {
  proof?: Proof
  /** The rest of the request, exactly as it was sent, since that is what the proof signs. */
  signed: unknown
}

/** The replay function. `actions/actions.ts` lists what it can be asked. */
export function handler<const Asked>(event: Asked, lambda: LambdaContext): Promise<AnswerTo<Asked>>
export async function handler(event: unknown, lambda: LambdaContext): Promise<unknown> {
  const sent = splitProof(event)
  const request = readRequest(sent.signed)
  const created = createContext(lambda)
  if (request.action === 'tick' && isStaleTick(request, created.began)) return { dropped: true }
  const context = await authorize(await withRegistry(created), request, sent)
  const { action, ...fields } = request
  // The fields have passed this action's own schema.
  const answer = await ACTIONS[action].answer(context, fields as never)
  if (!context.readOnly || !('howToGoOn' in answer)) return answer
  return { ...answer, howToGoOn: answer.howToGoOn.filter(onlyReads) }
}

function onlyReads({ send }: NextStep): boolean {
  return effectOf(readRequest(send)).startsWith('reads')
}

/** Identifies, checks and logs the caller, and gives the context that their grant allows. No action checks access itself. */
async function authorize(context: OperatorContext, request: Request, { proof, signed }: Sent) {
  const effect = effectOf(request)
  const isAudited = effect === 'reads-bodies' || effect === 'changes'
  let caller: Caller = {}
  try {
    if (isAudited) caller = await identify(context, proof, signed)
    const scope = await scopeOf(context)
    requireAllowed(scope, request.action, effect)
    if (isAudited) audit(context, request, caller)
    const readOnly = scope && scope.access !== 'operate'
    return confinedTo({ ...context, principal: caller.principal, readOnly }, scope?.consumers)
  } catch (error) {
    if (error instanceof RequestError) audit(context, request, caller, error.name)
    throw error
  }
}

function splitProof(event: unknown): Sent {
  if (typeof event !== 'object' || event === null || !('proof' in event)) return { signed: event }
  const { proof, ...signed } = event
  return { proof: checked(z.object({ proof: proofSchema.optional() }), { proof }, 'The request').proof, signed }
}

function readRequest(event: unknown): Request {
  const given = event ?? {}
  if (typeof given !== 'object' || Array.isArray(given)) {
    throw new RequestError('The request must be a JSON object. Send {} to see what is dead, and how to go on.')
  }
  if (Object.values(given).every((value) => value === undefined)) return { action: 'status' }
  if (!('action' in given)) {
    throw new RequestError(`The request has no "action". Send {} to see what is dead, or one of: ${NAMES.join(', ')}.`)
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
  throw new RequestError(`${issue?.path.length ? `"${issue.path.join('.')}"` : owner} ${issue?.message}`)
}
