import type { Operate } from '../operator/protocol.ts'
import { commandLine } from './advice.ts'
import { type Access, invoker, mayInvoke, regionOf } from './aws/clients.ts'
import type { Deployment } from './aws/stacks.ts'
import type { Context, TargetFlags } from './context.ts'
import { findDev } from './dev-address.ts'
import { UsageError } from './exit.ts'

type Alias = Deployment['aliases'][number]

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
  return {
    // The protocol says what each request is answered with.
    operate: invoker(access, functionName) as Operate,
    title,
    access,
    reconnect: () => connect(context, { ...flags, region: access.region, function: functionName }),
    command: (...words) => commandLine(flags, words),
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
  const { functionName, scope } = await widestAllowed(access, first)
  return { access, functionName, title: [first.stack, region, scope].filter(Boolean).join(' · ') }
}

/** The function itself if the caller may invoke it, or else the widest alias that they may. */
async function widestAllowed(access: Access, { functionName, aliases }: Deployment): Promise<Alias> {
  const whole = { functionName, scope: '' }
  if (aliases.length === 0 || (await mayInvoke(access, functionName))) return whole
  const isAllowed = await Promise.all(aliases.map((alias) => mayInvoke(access, alias.functionName)))
  const [widest] = aliases.filter((_, index) => isAllowed[index]).sort(widestFirst)
  // With none, the first request is denied, and its error names the permission.
  return widest ?? whole
}

/** One that operates comes before one that reads. Then the one with more consumers comes first. */
function widestFirst(a: Alias, b: Alias): number {
  const operates = ({ scope }: Alias) => Number(scope.startsWith('operate'))
  const readsAll = ({ functionName }: Alias) => Number(functionName.endsWith(':read'))
  const consumers = ({ scope }: Alias) => scope.split(',').length
  return operates(b) - operates(a) || readsAll(b) - readsAll(a) || consumers(b) - consumers(a)
}
