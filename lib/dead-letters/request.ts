import * as z from 'zod'
import { MOST_MESSAGE_BYTES } from '../message/message.ts'
import { excerpt, isSendable } from '../message/text.ts'
import { FAILURE_CLASSES } from '../policy/classes.ts'
import { didYouMean } from '../spelling.ts'
import { LETTER_STATUSES } from '../store/letter.ts'
import { type Action, LIMITS, type Request } from './protocol.ts'
import { Refusal } from './refusal.ts'

/** An object whose fields are all known, so that a misspelt filter can never widen a selection. */
function fields<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) => {
      const names = Object.keys(shape)
      if (issue.code !== 'unrecognized_keys') return `must be an object, with any of: ${names.join(', ')}.`
      const [key = ''] = issue.keys
      const belongsInWhere = 'where' in shape && Object.hasOwn(FILTERS, key)
      return `has no field "${excerpt(key, 100)}". ${belongsInWhere ? 'Put it inside "where".' : didYouMean(key, names)}`
    },
  })
}

function oneOf<const Names extends readonly string[]>(names: Names) {
  return z.enum(names, {
    error: ({ input }) => {
      const given = typeof input === 'string' ? input : ''
      return `${given ? `cannot be "${excerpt(given, 100)}"` : 'must be a name'}. ${didYouMean(given, names)}`
    },
  })
}

function text(longest: number) {
  return z
    .string({ error: `must be text of 1 to ${longest} characters, and not blank.` })
    .max(longest)
    .regex(/\S/)
}

function number(least: number, most: number) {
  return z
    .number({ error: `must be a number from ${least} to ${most}.` })
    .min(least)
    .max(most)
}

function count(most: number) {
  return number(1, most).refine(Number.isInteger, 'must be a whole number.')
}

const flag = z.boolean({ error: 'must be true or false, without quotes.' }).optional()
const runId = z.string({ error: 'must be 1 to 64 letters, digits, "-" and "_".' }).regex(/^[\w-]{1,64}$/)
const waitSeconds = number(0, LIMITS.waitSeconds).optional()
const reason = text(LIMITS.reasonLength)
const id = text(128)
const ids = z
  .array(id, { error: `must be a list of 1 to ${LIMITS.ids} letter ids.` })
  .min(1)
  .max(LIMITS.ids)
const asOf = text(100).optional()

const GROUP_FILTERS = { consumer: text(200).optional(), class: oneOf(FAILURE_CLASSES).optional() }
const FILTERS = {
  ...GROUP_FILTERS,
  group: text(100).optional(),
  subject: text(1000).optional(),
  version: text(200).optional(),
  status: oneOf([...LETTER_STATUSES, 'any']).optional(),
  since: text(100).optional(),
  until: text(100).optional(),
  diedSince: text(100).optional(),
  diedUntil: text(100).optional(),
  text: text(500).optional(),
  except: ids.optional(),
  run: runId.optional(),
  outcome: oneOf(['taken', 'notTaken', 'resolved', 'skipped', 'deadAgain', 'lost', 'waiting']).optional(),
}
const where = fields(FILTERS).optional()

const PAGING = { limit: count(LIMITS.page).optional(), next: text(400).optional() }
const LISTING = { where, asOf, ...PAGING, order: oneOf(['newest', 'oldest']).optional() }
const SIGNATURE = { by: text(LIMITS.byLength).optional(), reason: reason.optional() }
const CHANGE = {
  ids: ids.optional(),
  where,
  all: z.literal(true, { error: 'must be true, without quotes, or be left out.' }).optional(),
  ...SIGNATURE,
  asOf,
  runId: runId.optional(),
  waitSeconds,
}

const body = z
  .string({ error: 'must be the new body as a string. To change a few fields, send a "patch".' })
  .refine((given) => given !== '' && Buffer.byteLength(given) <= MOST_MESSAGE_BYTES, 'must be 1 byte to 1 MiB long.')
  .refine(isSendable, 'has a character that SQS refuses.')

const FIELDS: Record<Action, z.ZodRawShape> = {
  status: {},
  groups: {
    where: fields(GROUP_FILTERS).optional(),
    settled: flag,
    order: oneOf(['largest', 'latest']).optional(),
    ...PAGING,
  },
  deaths: { hours: number(1, LIMITS.hours).optional(), consumer: FILTERS.consumer },
  list: LISTING,
  count: { where, asOf },
  show: { id },
  export: LISTING,
  replay: {
    ...CHANGE,
    ...PAGING,
    body: body.optional(),
    patch: z
      .union([z.string(), z.array(z.unknown())], { error: 'must be a list of JSON Patch operations.' })
      .optional(),
    relativeTo: oneOf(['payload', 'body']).optional(),
    ifReplays: number(0, 1_000_000).optional(),
    to: FILTERS.consumer,
    restOf: runId.optional(),
    dryRun: flag,
    force: flag,
    rewind: flag,
    rate: number(0.01, 100_000).optional(),
    tolerance: number(0, 1).optional(),
  },
  discard: { ...CHANGE, reason },
  restore: CHANGE,
  progress: { runId },
  resume: { runId, waitSeconds, unattended: flag },
  cancel: { runId, ...SIGNATURE },
  runs: { ...PAGING, limit: count(LIMITS.runs).optional() },
  consumers: {},
  sweep: {},
}

const ACTIONS = Object.keys(FIELDS)

export function readRequest(event: unknown): Request {
  const given = event ?? {}
  if (typeof given !== 'object' || Array.isArray(given)) {
    throw new Refusal('The request must be a JSON object. Send {} to see what is dead, and how to go on.')
  }
  if (Object.values(given).every((value) => value === undefined)) return { action: 'status' }
  if (!('action' in given)) {
    throw new Refusal(`The request has no "action". Send {} to see what is dead, or one of: ${ACTIONS.join(', ')}.`)
  }
  // FIELDS has a shape for each action, and each shape mirrors that action's type in the protocol.
  const { action } = checked(z.object({ action: oneOf(ACTIONS) }), given, 'The request') as Request
  return checked(fields({ action: z.string(), ...FIELDS[action] }), given, `"${action}"`) as Request
}

function checked(schema: z.ZodType, given: unknown, owner: string): unknown {
  const { data, error } = schema.safeParse(given)
  if (!error) return data
  // A misspelt field is also a missing one, and its spelling is the more useful news.
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0]
  throw new Refusal(`${issue?.path.length ? `"${issue.path.join('.')}"` : owner} ${issue?.message}`)
}
