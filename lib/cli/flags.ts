import { Argument, InvalidArgumentError, Option } from 'commander'
import { messageOf } from '../dead-letters/refusal.ts'
import { millisecondsOf } from '../duration.ts'

/**
 * An option with a value. An unset shell variable leaves it empty or makes it swallow the next flag, and a repeat
 * replaces it. Each could select more than was meant, or another account, so each is refused.
 */
export function valueFlag(flags: string, description: string, parse: (value: string) => unknown = (value) => value) {
  let given = false
  return new Option(flags, description).argParser((value: string) => {
    if (given) throw new InvalidArgumentError('It may be given only once.')
    if (/^--[a-z-]+(=|$)|^-y$/.test(value)) throw new InvalidArgumentError('Its value is missing.')
    given = true
    return parse(nonEmpty(value))
  })
}

export function switchFlag(flags: string, description: string): Option {
  return new Option(flags, description)
}

export function argument(name: string, description: string): Argument {
  const defined = new Argument(name, description)
  if (!defined.variadic) return defined.argParser(nonEmpty)
  return defined.argParser((value, earlier: string[] = []) => [...earlier, nonEmpty(value)])
}

function nonEmpty(value: string): string {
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
  valueFlag('--profile <name>', 'the AWS profile'),
  valueFlag('--region <name>', 'the AWS region'),
  valueFlag('--stack <name>', 'the stack, if more than one has Reprieve in it'),
  valueFlag('--function <name>', 'the replay function, instead of looking it up').conflicts('stack'),
  switchFlag('--local', 'use the running "reprieve dev" instead of AWS').conflicts([
    'profile',
    'region',
    'stack',
    'function',
  ]),
  switchFlag('--json', 'print the result as JSON'),
]

export const groupFilters = () => [
  valueFlag('--consumer <name>', 'of this consumer'),
  valueFlag('--class <class>', 'invalid, rejected, locked, transient, conflict, unknown or crashed'),
]

export const letterFilters = () =>
  [
    ...groupFilters(),
    valueFlag('--group <id>', 'in this group, as "status" lists them'),
    valueFlag('--subject <id>', 'with this business id'),
    valueFlag('--consumer-version <version>', 'last failed in this version of the consumer'),
    valueFlag(
      '--status <status>',
      'open (the default), replaying, resolved, sent, discarded, any; retrying or blocked',
    ),
    valueFlag('--since <time>', 'first died at or after this date, time, or duration ago such as 2h'),
    valueFlag('--until <time>', 'first died before this'),
    valueFlag('--text <text>', 'with these words in the error, path, subject, event type or id'),
    valueFlag('--contains <text>', 'with this text in the body or an attribute; reads every message'),
    valueFlag('--run <run>', 'selected by this run'),
    valueFlag(
      '--outcome <outcome>',
      'with --run: taken, notTaken, resolved, sent, skipped, deadAgain, lost or waiting',
    ),
  ].map((option) => option.helpGroup('Filters:'))

export const signatureFlags = () => [
  valueFlag('--reason <text>', 'why, for the history'),
  valueFlag('--by <name>', 'who, for the history (default: your user name)'),
]

export const waitFlag = () =>
  valueFlag('--wait <duration>', 'how long to wait for the last outcomes (default: 1m)', duration)

export const yesFlag = () => switchFlag('-y, --yes', 'do not ask for confirmation')

export const changeFlags = () => [
  switchFlag('--all', 'all of them, instead of ids or filters'),
  yesFlag(),
  switchFlag('--detach', 'start the run and return'),
  ...signatureFlags(),
  ...letterFilters(),
]

export const queueFlags = () => [
  switchFlag('--fifo', 'use a FIFO queue'),
  valueFlag('--batch-size <n>', 'messages in one invocation (default: 10)', whole(1, 10_000)),
  valueFlag('--timeout <seconds>', "the function's timeout (default: 30)", whole(1, 900)),
]
