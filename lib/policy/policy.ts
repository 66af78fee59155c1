import { didYouMean, refuseUnknownKeys } from '../spelling.ts'
import { FAILURE_CLASSES, type FailureClass } from './classes.ts'
import type { Rule } from './decide.ts'
import { type IncidentOptions, incidentRuleOf, isIncidentClass } from './incident.ts'
import { backoffOf, type Wait } from './waits.ts'

/** What a fallback is told. */
export interface Failure {
  class: FailureClass
  /** As it was thrown. */
  error: unknown
  attempt: number
  signal: AbortSignal
  message: { id: string; body: string }
}

/** Runs before the class's retry, and finishes the message only by returning `'done'`. */
export type Fallback<Event> = (event: Event, failure: Failure) => unknown

export interface ClassPolicy<Event> {
  wait?: Wait
  /** Counts the first try: 1 means no retry. */
  attempts?: number
  giveUp?: Rule['giveUp']
  fallback?: Fallback<Event>
}

export type Policy<Event = never> = {
  [Class in Exclude<FailureClass, 'invalid' | 'crashed'>]?: ClassPolicy<Event>
} & {
  /** An invalid message has no event. */
  invalid?: ClassPolicy<undefined>
  crashed?: Omit<ClassPolicy<never>, 'fallback'>
}

export type Rules = Record<FailureClass, Rule & { fallback?: Fallback<unknown> }>

const SHORT_WAITS: Wait = ['5s', '30s']

const DEFAULTS: Record<FailureClass, { attempts: number; wait: Wait }> = {
  invalid: { attempts: 1, wait: SHORT_WAITS },
  rejected: { attempts: 1, wait: SHORT_WAITS },
  locked: { attempts: 30, wait: '1m' },
  transient: { attempts: 20, wait: { from: '2s', to: '15m' } },
  conflict: { attempts: 1, wait: SHORT_WAITS },
  unknown: { attempts: 3, wait: SHORT_WAITS },
  crashed: { attempts: 3, wait: SHORT_WAITS },
}

// On a FIFO queue every retry costs a receive, and SQS allows a message 1,000.
const MAX_ATTEMPTS = 1000
const GIVE_UP = ['dead-letter', 'discard']

/** Fills in a team's policy with the defaults. Throws if it is misspelt or contradictory. */
export function rulesOf<Event>(policy: Policy<Event> = {}, incident: IncidentOptions | false = {}): Rules {
  refuseUnknownKeys(policy, FAILURE_CLASSES, 'policy')
  const rules = FAILURE_CLASSES.map((name) => ({ name, ...ruleOf(name, policy[name] ?? {}, incident) }))
  const longestMs = Math.max(...rules.map((rule) => rule.incident?.giveUpAfterMs ?? 0))
  const entries = rules.map(({ name, incident, ...rule }) => [
    name,
    { ...rule, incident: incident && { ...incident, longestMs } },
  ])
  return Object.fromEntries(entries)
}

function ruleOf(failureClass: FailureClass, given: ClassPolicy<never>, incident: IncidentOptions | false) {
  const name = `policy.${failureClass}`
  refuseUnknownKeys(given, ['wait', 'attempts', 'giveUp', 'fallback'], name)
  const defaults = DEFAULTS[failureClass]
  const attemptsForAllTiers = Array.isArray(given.wait) ? given.wait.length + 1 : 1
  const {
    wait = defaults.wait,
    attempts = Math.max(defaults.attempts, attemptsForAllTiers),
    giveUp = 'dead-letter',
  } = given

  if (!Number.isInteger(attempts) || attempts < 1 || attempts > MAX_ATTEMPTS) {
    throw new Error(`${name}.attempts is ${attempts}. Give a whole number from 1 (no retry) to ${MAX_ATTEMPTS}.`)
  }
  if (given.wait !== undefined && attempts === 1) {
    throw new Error(`${name} has a wait but only 1 attempt, so it would never wait. Set ${name}.attempts to 2 or more.`)
  }
  if (!GIVE_UP.includes(giveUp)) throw new Error(`${name}.giveUp is "${giveUp}". ${didYouMean(`${giveUp}`, GIVE_UP)}`)
  if (given.fallback !== undefined && typeof given.fallback !== 'function') {
    throw new Error(`${name}.fallback must be a function: async (event, failure) => 'done' or undefined.`)
  }
  if (given.fallback && failureClass === 'crashed') {
    throw new Error(`${name} cannot have a fallback: even parsing such a message may kill the process. Remove it.`)
  }
  const rule = { attempts, backoff: backoffOf(wait, `${name}.wait`), giveUp, fallback: given.fallback }
  const incidentRule = incident && isIncidentClass(failureClass) && incidentRuleOf(incident, failureClass, rule)
  // A team that says when to give up means it, in an incident too.
  const takesPart = incidentRule && given.attempts === undefined && giveUp === 'dead-letter'
  return { ...rule, incident: takesPart ? incidentRule : undefined }
}
