import type { Context } from 'aws-lambda'
import { type Aws, connect } from '../aws/connect.ts'
import type { Item } from '../aws/dynamodb.ts'
import { hostOf } from '../aws/host.ts'
import { parametersUnder } from '../aws/ssm.ts'
import { type Registration, type ReplaySettings, replayEnvironment, SECOND } from '../settings.ts'
import { didYouMean } from '../spelling.ts'
import { Refusal } from './refusal.ts'

export type LambdaContext = Pick<Context, 'getRemainingTimeInMillis' | 'invokedFunctionArn'>

/** True once the time for a piece of work is up. */
export type Deadline = () => boolean

/** All that one invocation of the replay function works with. */
export interface Desk extends Aws {
  settings: ReplaySettings
  functionArn: string
  /** By name. */
  consumers: Registration[]
  /** Consumers that were once deployed, and may have left letters behind. */
  removed: string[]
  began: number
  /** The index attributes of what this invocation wrote last, which the indexes may not show yet. */
  justWritten: Item[]
  /** Ends this long after the invocation began, or sooner if Lambda would end it. */
  deadline(milliseconds: number): Deadline
  /** Ends a few seconds from now: the time for one step of a run, well within its lease. */
  slice(): Deadline
}

/** Requests under way at once, where each letter needs its own. */
export const AT_ONCE = { concurrency: 50 }

const TIME_TO_WIND_UP = 30 * SECOND
const SLICE_MS = 5 * SECOND

export async function openDesk(context: LambdaContext): Promise<Desk> {
  const host = hostOf(context)
  const settings = replayEnvironment.read(host.env)
  const timeLeft = () => context.getRemainingTimeInMillis()
  const aws = connect(host, settings, timeLeft)
  const began = host.now()
  const allowed = timeLeft()
  const longest = allowed - Math.min(TIME_TO_WIND_UP, allowed / 3)
  const spent = () => Math.max(host.now() - began, allowed - timeLeft())
  const deadline = (milliseconds: number) => () => spent() >= Math.min(milliseconds, longest)
  const registered: Registration[] = (await parametersUnder(aws.call, settings.registry)).map((json) =>
    JSON.parse(json),
  )
  return {
    ...aws,
    settings,
    functionArn: context.invokedFunctionArn,
    consumers: registered.sort((a, b) => a.name.localeCompare(b.name)),
    removed: [],
    began,
    justWritten: [],
    deadline,
    slice: () => deadline(spent() + SLICE_MS),
  }
}

/** A deployed consumer. */
export function consumerNamed(desk: Desk, name: string): Registration {
  const [found] = consumersNamed(desk, name)
  if (!found) throw new Refusal(`The consumer "${name}" has been removed from the deployment.`)
  return found
}

/** The deployed consumer of that name, or all of them. None, if it has been removed. */
export function consumersNamed(desk: Desk, name: string | undefined): Registration[] {
  const names = ownersNamed(desk, name)
  return desk.consumers.filter((consumer) => names.includes(consumer.name))
}

/** That name, or the name of every consumer that may have letters, deployed or removed. */
export function ownersNamed({ consumers, removed }: Desk, name?: string): string[] {
  const names = [...consumers.map((consumer) => consumer.name), ...removed]
  if (name === undefined) return names
  if (names.includes(name)) return [name]
  const advice = names.length > 0 ? didYouMean(name, names) : 'This deployment has none yet.'
  throw new Refusal(`There is no consumer "${name}". ${advice}`)
}
