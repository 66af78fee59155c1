import type { Operate } from '../dead-letters/protocol.ts'
import { type Access, invoker, regionOf } from './aws/clients.ts'
import type { Context, TargetFlags } from './context.ts'
import { findDev } from './dev-address.ts'
import { UsageError } from './exit.ts'
import { shellWord } from './text.ts'

/** The replay function that a command calls. */
export interface Target {
  operate: Operate
  /** Such as `Orders · eu-west-1`. */
  title: string
  access: Access
  /** A command line to paste, aimed at the same place. */
  command(...words: string[]): string
  /** The same place through a new client, which finds renewed credentials, or a `reprieve dev` that was restarted. */
  reconnect(): Promise<Target>
}

export async function connect(context: Context, flags: TargetFlags): Promise<Target> {
  const { access, functionName, title } = flags.local ? await findDev(context.env) : await findDeployed(flags)
  const aim = (['profile', 'region', 'stack', 'function'] as const).flatMap((name) => {
    const value = flags[name]
    return value === undefined ? [] : [`--${name}`, value]
  })
  return {
    // The protocol says what each request is answered with.
    operate: invoker(access, functionName) as Operate,
    title,
    access,
    reconnect: () => connect(context, { ...flags, region: access.region, function: functionName }),
    command: (...words) => ['reprieve', ...words, ...(flags.local ? ['--local'] : aim)].map(shellWord).join(' '),
  }
}

async function findDeployed({ profile, stack, function: named, ...flags }: TargetFlags) {
  const region = await regionOf({ profile, region: flags.region })
  const access = { profile, region }
  if (named) return { access, functionName: named, title: `${named} · ${region}` }

  const { deployments } = await import('./aws/stacks.ts')
  const found = await deployments(access, stack)
  const [first] = found
  if (!first) {
    const where = stack ? `The stack ${stack} in ${region} has no` : `No stack in ${region} has a`
    throw new Error(
      `${where} Reprieve replay function among its outputs. Check --region and --profile, or pass --function.`,
    )
  }
  if (found.length > 1) {
    const isAlone = (name: string) => found.filter((other) => other.stack === name).length === 1
    const choices = found.map((each) =>
      isAlone(each.stack) ? `--stack ${each.stack}` : `--function ${each.functionName}`,
    )
    throw new UsageError([`Reprieve is deployed more than once in ${region}. Add one of:`, ...choices].join('\n'))
  }
  return { access, functionName: first.functionName, title: `${first.stack} · ${region}` }
}
