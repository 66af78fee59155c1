import pMap from 'p-map'
import { publishMetrics } from '../../aws/metrics.ts'
import { DAY, HOUR, LETTER_METRICS, type Registration, SECOND, SWEEP_REQUEST } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'
import { isReopened, reopenLetter } from '../../store/transitions/letters.ts'
import type { SweepAnswer } from '../api/status.ts'
import { chunks } from '../chunks.ts'
import { collect } from '../collect/collect.ts'
import { AT_ONCE, callLater, type Deadline, type OperatorContext, ownConsumers } from '../context.ts'
import { readBacklog } from '../counters/backlog.ts'
import { catchUp } from '../counters/catch-up.ts'
import { drainIdleGroups } from '../drain-requests.ts'
import { enforcePauses, pausedUntil } from '../pause.ts'
import { search } from '../query/search.ts'
import { messageOf } from '../request-error.ts'
import { resumeRun } from '../runs/control.ts'
import { runningRunIds } from '../runs/report.ts'
import { noteRow } from '../table/indexes.ts'
import { readLetters } from '../table/rows.ts'
import { deleteFinished, forgetLostRetries, giveUpOnOrphans } from './lost.ts'
import { eraseWhatIsDue } from './retention.ts'

/** The hourly round. A part that fails does not hold up the others, but the sweep then fails, and its alarm goes off. */
export async function sweep(context: OperatorContext): Promise<SweepAnswer> {
  const { intake, drained } = await collect(context, { deadline: context.budget.until('sweepCollect'), thorough: true })
  const problems = [...intake.problems]
  const noteProblem = (error: unknown) => void problems.push(messageOf(error))
  if (!drained) await sweepAgain(context).catch(noteProblem)

  await enforcePauses(context).catch(noteProblem)
  for (const runId of (await runningRunIds(context, 100).catch(noteProblem)) ?? []) {
    await resumeRun(context, { runId, waitSeconds: 0 }).catch(noteProblem)
  }
  let reopened = 0
  for (const consumer of ownConsumers(context)) {
    reopened +=
      (await reopenLostReplays(context, consumer, context.budget.until('sweepReopen')).catch(noteProblem)) ?? 0
    await forgetLostRetries(context, consumer, context.budget.until('sweepReopen')).catch(noteProblem)
  }
  for (const { name } of context.consumers.filter(({ watched }) => watched)) {
    reopened += (await reopenUnrecorded(context, name, context.budget.until('sweepReopen')).catch(noteProblem)) ?? 0
  }
  // A consumer that is missing from an old registry may be new, and not removed.
  if (!context.registryProblem) {
    for (const consumer of context.removed) {
      reopened += (await reopenOrphans(context, consumer, context.budget.until('sweepReopen')).catch(noteProblem)) ?? 0
    }
    await giveUpOnOrphans(context, context.budget.until('sweepReopen')).catch(noteProblem)
  }
  await drainIdleGroups(context, ['draining', 'blocked'], context.budget.until('sweepReopen')).catch(noteProblem)
  const moreToErase = (await eraseWhatIsDue(context, context.budget.until('sweepErase')).catch(noteProblem)) === false
  const moreToDelete = (await deleteFinished(context, context.budget.until('sweepErase')).catch(noteProblem)) === false
  const isCounted = await catchUp(context, context.budget.until('sweepCount')).catch(noteProblem)
  const countsBehind = !isCounted
  if ((isCounted === false || moreToErase || moreToDelete) && drained) await sweepAgain(context).catch(noteProblem)
  await readBacklog(context, { countsBehind }).catch(noteProblem)

  if (problems.length > 0) throw new Error(`The sweep did not finish. ${problems.join(' ')}`)
  publishMetrics(context.host, { Deployment: context.settings.deployment }, { [LETTER_METRICS.sweeps]: 1 })
  return { intake, reopened, countsBehind }
}

/** Each sweep that runs out of time has one successor, so the hourly ones add up until they keep pace with the deaths. */
function sweepAgain(context: OperatorContext): Promise<void> {
  return callLater(context, SWEEP_REQUEST, { identity: context.host.uuid(), at: context.host.now() + 5 * SECOND })
}

async function reopenLostReplays(context: OperatorContext, consumer: Registration, deadline: Deadline) {
  const resumesAt = await pausedUntil(context, [consumer.name])
  let reopened = 0
  for await (const rows of replaying(context, consumer.name, deadline)) {
    // Behind a backlog, or a held message of its FIFO group, a carrier can be late without being lost.
    const { visible } = await context.queue(consumer.queueUrl).depth()
    const overdue = context.host.now() - (visible > 0 ? DAY : HOUR)
    const isOverdue = (row: LetterRow) => Math.max(lastExpected(row), resumesAt) <= overdue
    reopened += await reopenEach(context, rows, 'The replay never arrived.', isOverdue)
  }
  return reopened
}

/** A watched letter is replaying only until its send is recorded, and a run that cannot do that stops within the hour. */
async function reopenUnrecorded(context: OperatorContext, watch: string, deadline: Deadline) {
  const isOverdue = (row: LetterRow) => lastExpected(row) <= context.host.now() - HOUR
  let reopened = 0
  for await (const rows of replaying(context, watch, deadline)) {
    reopened += await reopenEach(context, rows, 'The send was never recorded. It may have been sent.', isOverdue)
  }
  return reopened
}

/** Nothing receives from the queue of a removed consumer, so there is nothing to wait for. */
async function reopenOrphans(context: OperatorContext, consumer: string, deadline: Deadline) {
  let reopened = 0
  for await (const rows of replaying(context, consumer, deadline)) {
    reopened += await reopenEach(context, rows, 'Its consumer was removed before the replay had ended.', () => true)
  }
  return reopened
}

async function* replaying(context: OperatorContext, consumer: string, deadline: Deadline) {
  for await (const keys of chunks(search(context, { consumer, statuses: ['replaying'] }, { expected: 1000 }), 1000)) {
    if (deadline()) return
    yield readLetters(context, keys)
  }
}

/** Gives the number that it reopened. */
async function reopenEach(
  context: OperatorContext,
  rows: LetterRow[],
  reason: string,
  isOverdue: (row: LetterRow) => boolean,
) {
  const isLost = (row: LetterRow) => row.letter.status === 'replaying' && isOverdue(row)
  const reopen = async (row: LetterRow) => noteRow(context, await reopenLetter(context, row, { reason }, isLost))
  return (await pMap(rows.filter(isLost), reopen, AT_ONCE)).filter(isReopened).length
}

/** The latest time at which the consumer was due to have the letter. */
function lastExpected({ letter, mark, verdict }: LetterRow): number {
  return Math.max(letter.history.at(-1)?.at ?? 0, mark?.until ?? 0, verdict?.action === 'retry' ? verdict.dueAt : 0)
}
