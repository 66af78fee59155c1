import { Argument, InvalidArgumentError, Option } from 'commander'
import { messageOf } from '../dead-letters/refusal.ts'
import { millisecondsOf } from '../duration.ts'

/**
 * An option with a value. An unset shell variable leaves it empty or makes it swallow the next flag, and a repeat
 * replaces it. Each could select more than was meant, or another account, so each is refused.
 */
export function valued(flags: string, description: string, parse: (value: string) => unknown = (value) => value) {
  let given = false
  return new Option(flags, description).argParser((value: string) => {
    if (given) throw new InvalidArgumentError('It may be given only once.')
    if (/^--[a-z-]+(=|$)|^-y$/.test(value)) throw new InvalidArgumentError('Its value is missing.')
    given = true
    return parse(filled(value))
  })
}

export function switched(flags: string, description: string): Option {
  return new Option(flags, description)
}

export function argument(name: string, description: string): Argument {
  const defined = new Argument(name, description)
  if (!defined.variadic) return defined.argParser(filled)
  return defined.argParser((value, earlier: string[] = []) => [...earlier, filled(value)])
}

function filled(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('It is empty.')
  return value
}

export function whole(least: number, most: number) {
  return (value: string): number => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value)
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`)
  }
}

export function decimal(value: string): number {
  if (/^\d*\.?\d+$/.test(value)) return Number(value)
  throw new InvalidArgumentError('It must be a number, such as 5 or 0.5.')
}

export function duration(value: string): number {
  try {
    return millisecondsOf(value, 'It')
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error))
  }
}

export const targetFlags = () => [
  valued('--profile <name>', 'the AWS profile'),
  valued('--region <name>', 'the AWS region'),
  valued('--stack <name>', 'the stack, if more than one has Reprieve in it'),
  valued('--function <name>', 'the replay function, instead of looking it up').conflicts('stack'),
  switched('--local', 'use the running "reprieve dev" instead of AWS').conflicts([
    'profile',
    'region',
    'stack',
    'function',
  ]),
  switched('--json', 'print the result as JSON'),
]

export const groupFilters = () => [
  valued('--consumer <name>', 'of this consumer'),
  valued('--class <class>', 'invalid, rejected, locked, transient, conflict, unknown or crashed'),
]

export const letterFilters = () =>
  [
    ...groupFilters(),
    valued('--group <id>', 'in this group, as "status" lists them'),
    valued('--subject <id>', 'with this business id'),
    valued('--consumer-version <version>', 'last failed in this version of the consumer'),
    valued('--status <status>', 'open (the default), replaying, resolved, discarded or any'),
    valued('--since <time>', 'first died at or after this date, time, or duration ago such as 2h'),
    valued('--until <time>', 'first died before this'),
    valued('--text <text>', 'with this text in the error, path, subject, event type or id'),
  ].map((option) => option.helpGroup('Filters:'))

export const signatureFlags = () => [
  valued('--reason <text>', 'why, for the history'),
  valued('--by <name>', 'who, for the history (default: your user name)'),
]

export const waitFlag = () =>
  valued('--wait <duration>', 'how long to wait for the last outcomes (default: 1m)', duration)

export const changeFlags = () => [
  switched('--all', 'every letter, instead of ids or filters'),
  switched('-y, --yes', 'do not ask for confirmation'),
  switched('--detach', 'start the run and return'),
  ...signatureFlags(),
  ...letterFilters(),
]

export const queueFlags = () => [
  switched('--fifo', 'use a FIFO queue'),
  valued('--batch-size <n>', 'messages in one invocation (default: 10)', whole(1, 10_000)),
  valued('--timeout <seconds>', "the function's timeout (default: 30)", whole(1, 900)),
]
