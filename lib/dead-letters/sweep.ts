import pMap from 'p-map'
import { publishMetrics } from '../aws/metrics.ts'
import { createSchedule } from '../aws/scheduler.ts'
import { queue } from '../aws/sqs.ts'
import { DAY, HOUR, LETTER_METRICS, MINUTE, type Registration, SECOND, SWEEP_REQUEST } from '../settings.ts'
import type { LetterRow } from '../store/letter.ts'
import { collect } from './collect/collect.ts'
import { catchUp } from './counters/catch-up.ts'
import { takeStock } from './counters/stock.ts'
import { AT_ONCE, type Deadline, type Desk } from './desk.ts'
import { portions } from './portions.ts'
import type { SweepAnswer } from './protocol.ts'
import { search } from './query/filter.ts'
import { readLetters } from './query/rows.ts'
import { messageOf } from './refusal.ts'
import { reopen } from './runs/claim.ts'
import { resumeRun } from './runs/control.ts'
import { runningRunIds } from './runs/reports.ts'

/** A part that fails does not hold up the others, but the sweep then fails, and its alarm goes off. */
export async function sweep(desk: Desk): Promise<SweepAnswer> {
  const { intake, drained } = await collect(desk, { deadline: desk.deadline(7 * MINUTE), thorough: true })
  const problems = [...intake.problems]
  const noteProblem = (error: unknown) => void problems.push(messageOf(error))
  if (!drained) await sweepAgain(desk).catch(noteProblem)

  for (const runId of await runningRunIds(desk, 100)) {
    await resumeRun(desk, { runId, waitSeconds: 0 }).catch(noteProblem)
  }
  let reopened = 0
  for (const consumer of desk.consumers) {
    reopened += (await reopenLostReplays(desk, consumer, desk.deadline(10 * MINUTE)).catch(noteProblem)) ?? 0
  }
  const countsBehind = !(await catchUp(desk, desk.deadline(14 * MINUTE)))
  if (countsBehind && drained) await sweepAgain(desk).catch(noteProblem)
  await takeStock(desk)

  if (problems.length > 0) throw new Error(`The sweep did not finish. ${problems.join(' ')}`)
  publishMetrics(desk.host, { Deployment: desk.settings.deployment }, { [LETTER_METRICS.sweeps]: 1 })
  return { intake, reopened, countsBehind }
}

/** Each sweep that runs out of time has one successor, so the hourly ones add up until they keep pace with the deaths. */
function sweepAgain({ call, host, settings, functionArn }: Desk): Promise<void> {
  return createSchedule(call, {
    identity: `sweep#${host.uuid()}`,
    group: settings.scheduleGroup,
    at: host.now() + 5 * SECOND,
    targetArn: functionArn,
    roleArn: settings.schedulerRoleArn,
    input: JSON.stringify(SWEEP_REQUEST),
  })
}

async function reopenLostReplays(desk: Desk, consumer: Registration, deadline: Deadline): Promise<number> {
  const replaying = search(desk, { consumer: consumer.name, statuses: ['replaying'] }, { expected: 1000 })
  let reopened = 0
  for await (const keys of portions(replaying, 1000)) {
    if (deadline()) break
    // Behind a backlog, or a held message of its FIFO group, a carrier can be late without being lost.
    const { visible } = await queue(desk.call, consumer.queueUrl).depth()
    const overdue = desk.host.now() - (visible > 0 ? DAY : HOUR)
    const isLost = (row: LetterRow) => row.letter.status === 'replaying' && lastExpected(row) <= overdue
    const lost = (await readLetters(desk, keys)).filter(isLost)
    const results = await pMap(lost, (row) => reopen(desk, row, 'The replay never arrived.', isLost), AT_ONCE)
    reopened += results.filter(Boolean).length
  }
  return reopened
}

/** The latest time at which the consumer was due to have the letter. */
function lastExpected({ letter, mark, verdict }: LetterRow): number {
  return Math.max(letter.history.at(-1)?.at ?? 0, mark?.until ?? 0, verdict?.action === 'retry' ? verdict.dueAt : 0)
}
