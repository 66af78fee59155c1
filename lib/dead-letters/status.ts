import { queue } from '../aws/sqs.ts'
import { isFifo } from '../settings.ts'
import { type Backlog, takeStock } from './counters/stock.ts'
import type { Desk } from './desk.ts'
import type { ConsumerStatus, Group, Intake, NextStep, StatusAnswer } from './protocol.ts'
import { pageOfGroups } from './query/groups.ts'
import { runningRuns } from './runs/reports.ts'
import { counted, timeOf } from './wording.ts'

export async function status(desk: Desk, freshness: { intake: Intake; countsBehind: boolean }): Promise<StatusAnswer> {
  const [consumers, { groups, next }, runs] = await Promise.all([
    takeStock(desk).then((backlogs) => Promise.all(backlogs.map((backlog) => consumerStatus(desk, backlog)))),
    pageOfGroups(desk, {}),
    runningRuns(desk, 20),
  ])
  const [largest] = groups.filter(({ letters }) => letters.open > 0).sort((a, b) => b.letters.open - a.letters.open)
  const incomplete = freshness.intake.left > 0 || freshness.countsBehind
  const summary = [
    headline(consumers, largest),
    incomplete ? 'More are still being collected and counted: ask again.' : '',
    ...freshness.intake.problems.map((problem) => `Collecting failed for ${problem}`),
  ]
  return {
    summary: summary.filter(Boolean).join(' '),
    consumers,
    groups,
    moreGroups: next,
    runs,
    howToGoOn: [...(runs[0]?.howToGoOn ?? []), ...advice(largest)],
    ...freshness,
    now: timeOf(desk.host.now()),
  }
}

async function consumerStatus(desk: Desk, { consumer, letters, oldest }: Backlog): Promise<ConsumerStatus> {
  // The letters are worth seeing even if the work queue cannot be asked.
  const depth = await queue(desk.call, consumer.queueUrl)
    .depth()
    .catch(() => undefined)
  return {
    name: consumer.name,
    fifo: isFifo(consumer.queueArn),
    queue: depth && { waiting: depth.visible, inFlight: depth.inFlight },
    letters,
    oldest: oldest === undefined ? undefined : timeOf(oldest),
  }
}

function headline(consumers: ConsumerStatus[], largest: Group | undefined): string {
  const total = (status: 'open' | 'replaying') => consumers.reduce((sum, { letters }) => sum + letters[status], 0)
  const replaying = total('replaying') > 0 ? `, and ${total('replaying')} being replayed` : ''
  if (total('open') === 0) return `No open letters${replaying}.`
  const lead = largest ? `; ${largest.letters.open} in ${largest.consumer} are ${largest.class} (${largest.error})` : ''
  return `${counted(total('open'), 'open letter')}${replaying}${lead}.`
}

function advice(group: Group | undefined): NextStep[] {
  if (!group) return [{ to: 'see past letters', send: { action: 'list', where: { status: 'any' } } }]
  const where = { group: group.id }
  return [
    { to: 'list the largest group', send: { action: 'list', where } },
    { to: 'read one letter', send: { action: 'show', id: '<an id from the list>' } },
    { to: 'see what a replay would do', send: { action: 'replay', where, dryRun: true } },
    { to: 'replay the group, once the cause is fixed', send: { action: 'replay', where } },
    { to: 'give up on one letter', send: { action: 'discard', ids: ['<an id from the list>'], reason: '<why>' } },
  ]
}
