import { SECOND } from '../../settings.ts'
import { isClosed } from '../../store/where.ts'
import type { Arrival } from '../arrival.ts'
import { attempt } from '../attempt/attempt.ts'
import { failedAtQueueLimit } from '../attempt/failure.ts'
import { outageOf, type Postponed, type Result } from '../attempt/result.ts'
import type { Invocation } from '../invocation.ts'
import { withHooks } from '../observe/hooks.ts'
import { isKept, type Kept, type Outcome } from '../outcome.ts'
import { noteSuccess } from './incident.ts'
import { nextStep } from './next-step.ts'
import { recorderOf } from './record.ts'
import { act, type DeliveryContext, recover } from './recover.ts'
import { nearingLimit, pauseMs } from './waits.ts'

const POSTPONEMENTS: Record<Postponed['why'], string> = {
  busy: 'Another delivery is working on its key or subject',
  late: 'Too little of the invocation was left to start it',
  skipped: 'A middleware skipped it',
  spoiled: 'The call that it shared with other messages failed, or used up the time',
  outage: 'A service that Reprieve needs did not answer, or refused',
}

/** An earlier delivery has recorded a verdict, so no attempt was made. */
type Decided = { status: 'decided'; labels?: undefined }

/** Takes one delivery to its outcome, and never throws. */
export function deliver(invocation: Invocation, arrival: Arrival, alone: boolean): Promise<Outcome> {
  return withHooks(invocation, arrival, () => reachOutcome(invocation, arrival, alone))
}

async function reachOutcome(invocation: Invocation, arrival: Arrival, alone: boolean): Promise<Outcome> {
  const context = { invocation, arrival, recorder: recorderOf(invocation, arrival) }
  const result: Result | Decided = await takeStep(context, alone).catch(outageOf)
  const { labels } = result
  let outcome: Outcome = await conclude(context, result).catch((outage) => postpone(context, outageOf(outage)))
  if (isKept(outcome) && !arrival.unqueued) outcome = await endAtQueueLimit(context, { ...outcome, labels })
  const failure = result.status === 'failed' ? result.failure : (arrival.crash ?? outcome.failure)
  return { ...outcome, labels, failure, row: context.recorder.row() }
}

async function takeStep({ invocation, arrival, recorder }: DeliveryContext, alone: boolean): Promise<Result | Decided> {
  let { step } = nextStep(arrival, invocation.aws.host.now())
  if (step === 'run' && !invocation.deadline.allows(arrival.id)) return { status: 'postponed', why: 'late' }
  // Setting the start mark may show that another delivery has changed the row.
  if (step === 'run' && arrival.redelivered) step = await recorder.start(alone)
  switch (step) {
    case 'run':
      return attempt(invocation, { ...arrival, row: recorder.row() }, recorder)
    case 'act':
      return { status: 'decided' }
    case 'wait':
    case 'crashed':
      return { status: 'postponed', why: 'busy' }
    case 'outage':
      return outageOf(arrival.outage)
  }
}

async function conclude(context: DeliveryContext, result: Result | Decided): Promise<Outcome> {
  const { invocation, arrival, recorder } = context
  switch (result.status) {
    case 'failed':
      return recover(context, result, result.labels)
    case 'decided':
      return act(context)
    case 'postponed':
      return postpone(context, result)
    default:
      if (result.status === 'done') noteSuccess(invocation, arrival.row)
      await recorder.finish(result.status).catch((error) => {
        invocation.report.warn(arrival, 'The message is finished, but its row could not record that', error)
      })
      return result
  }
}

/** For an outage that is met before the message's own delivery has begun. */
export function postponedByOutage({ aws, settings }: Invocation, { delivery, row }: Arrival, outage: unknown) {
  const until = aws.host.now() + pauseMs(settings, delivery)
  return { status: 'postponed', until, reason: POSTPONEMENTS.outage, outage, row } as const
}

async function postpone({ invocation, arrival, recorder }: DeliveryContext, { why, outage }: Postponed) {
  if (why !== 'outage') await recorder.postpone()
  else if (recorder.isMarked()) await recorder.postpone().catch(() => {})
  // If its mark could not be cleared, coming back at once is how the message shows that the process did not die.
  const waitMs = why === 'late' || recorder.isMarked() ? SECOND : pauseMs(invocation.settings, arrival.delivery)
  const until = invocation.aws.host.now() + waitMs
  return { status: 'postponed', until, reason: POSTPONEMENTS[why], outage } as const
}

/** Dead-letters a message, with a cause, before SQS would move or delete it without one. */
async function endAtQueueLimit(context: DeliveryContext, kept: Outcome & Kept): Promise<Outcome> {
  const { invocation, arrival, recorder } = context
  const row = recorder.row()
  const limit = nearingLimit(invocation.settings, arrival.delivery, kept.until, invocation.aws.host.now())
  if (!limit || arrival.outage || (row && isClosed(row, arrival.generation))) return kept
  const failure = failedAtQueueLimit(limit, kept.reason, row?.cause)
  // If this fails, the next delivery tries again. After the last one, SQS moves the message itself.
  return recover(context, { status: 'failed', failure }, kept.labels).catch(() => kept)
}
