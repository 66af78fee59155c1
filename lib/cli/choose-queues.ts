import { errorTextOf } from '../operator/request-error.ts'
import { didYouMean } from '../spelling.ts'
import { type Access, regionOf } from './aws/clients.ts'
import { inspector } from './aws/inspect.ts'
import { deployments } from './aws/stacks.ts'
import type { Context, TargetFlags } from './context.ts'
import { UsageError } from './exit.ts'
import { type Column, table } from './table.ts'
import { connect } from './target.ts'
import { toned } from './terminal.ts'
import { findWatchable, nameOf, type Watchable } from './watch-app.ts'

const COLUMNS: Column<[number, Watchable]>[] = [
  { title: '#', cell: ([index]) => index + 1 },
  { title: 'name', cell: ([, { name }]) => name },
  { title: 'dead', cell: ([, { dead }]) => dead },
  { title: 'DLQ', cell: ([, { deadLetterQueue }]) => nameOf(deadLetterQueue), shrinks: true },
  { title: 'of', cell: ([, { sources }]) => sources.map(nameOf).join(', '), shrinks: true },
]

/** The queues that `names` asks for, or else those that the user picks from a list. */
export async function chooseQueues(context: Context, flags: TargetFlags, names: string[]): Promise<Watchable[]> {
  const { terminal } = context
  if (flags.local) throw new UsageError('--watch lists the queues of an AWS account. Leave out --local.')
  const access = { profile: flags.profile, region: await regionOf({ profile: flags.profile, region: flags.region }) }
  terminal.progress('Listing the queues…')
  const [all, collected] = await Promise.all([findWatchable(inspector(access)), collectedAlready(context, access)])
  const found = all.filter(({ deadLetterQueue }) => !collected.has(deadLetterQueue))
  if (found.length === 0) {
    const besides = all.length > 0 ? ' that Reprieve does not already collect' : ''
    throw new Error(`No queue in ${access.region} has a DLQ${besides}. Check --region and --profile.`)
  }
  if (names.length > 0) return pick(found, names)

  terminal.note(table([...found.entries()], COLUMNS, terminal.width))
  if (!terminal.isInteractive) throw new UsageError('There is no terminal to ask on. Add the names of those to watch.')
  const answer = await terminal.ask('Which should Reprieve watch? Give numbers or names, or "all":')
  const words = answer.split(/[\s,]+/).filter(Boolean)
  if (words.length === 0) throw new UsageError('None was chosen, so nothing was written.')
  const named = words.flatMap((word) => {
    if (word === 'all') return found.map(({ name }) => name)
    return /^\d+$/.test(word) ? (found[Number(word) - 1]?.name ?? word) : word
  })
  return pick(found, named)
}

function pick(found: Watchable[], words: string[]): Watchable[] {
  const namesOf = ({ name, deadLetterQueue, sources }: Watchable) => [
    name,
    ...[deadLetterQueue, ...sources].map(nameOf),
  ]
  const chosen = words.map((word) => {
    const match = found.find(({ name }) => name === word) ?? found.find((each) => namesOf(each).includes(word))
    if (match) return match
    const known = found.map(({ name }) => name)
    throw new UsageError(`"${word}" is not a queue that can be watched. ${didYouMean(word, known)}`)
  })
  return [...new Set(chosen)]
}

/** The DLQs of the deployments in this region. A second one would take letters from the first. */
async function collectedAlready(context: Context, access: Access): Promise<Set<string>> {
  const arns = new Set<string>()
  try {
    for (const { functionName } of await deployments(access)) {
      const { operate } = await connect(context, { ...access, function: functionName })
      const { consumers, watched } = await operate({ action: 'consumers' })
      for (const { deadLetterQueueArn } of [...consumers, ...watched]) arns.add(deadLetterQueueArn)
    }
  } catch (error) {
    const warning = `Cannot tell which DLQs Reprieve already collects, so choose none of those. ${errorTextOf(error)}`
    context.terminal.note([toned('yellow', warning)])
  }
  return arns
}
