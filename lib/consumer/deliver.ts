import { headlineOf } from '../message/cause.ts'
import { reportOf } from '../message/error-report.ts'
import { ReprieveError } from '../policy/errors.ts'
import { SECOND } from '../settings.ts'
import { readIfArchived } from '../store/archive.ts'
import type { Arrival } from './arrival.ts'
import { attempt, hasTimeToStart } from './attempt.ts'
import { carryOut } from './carry-out.ts'
import { nearingLimit, pauseMs } from './hold.ts'
import type { Invocation } from './invocation.ts'
import { isClosed, isWithdrawn, nextStep } from './next-step.ts'
import { isKept, type Kept, type Outcome } from './outcome.ts'
import { recordFailure, recordFinish, recordPostponement, recordStart } from './record.ts'

const POSTPONEMENTS = {
  busy: 'Another delivery is working on its key or subject',
  late: 'Too little of the invocation was left to start it',
  skipped: 'A middleware skipped it',
  outage: 'A service that Reprieve needs did not answer, or refused',
}

/** Takes one delivery to its outcome, and never throws. */
export async function deliver(invocation: Invocation, arrival: Arrival, alone: boolean): Promise<Outcome> {
  const outcome = await advance(invocation, arrival, alone).catch((outage) => postpone(invocation, arrival, outage))
  // The limits can wait for the next delivery; after the last, SQS moves the message itself.
  return isKept(outcome) ? respectLimits(invocation, arrival, outcome).catch(() => outcome) : outcome
}

async function advance(invocation: Invocation, arrival: Arrival, alone: boolean): Promise<Outcome> {
  if ('outage' in arrival) throw arrival.outage
  const { aws } = invocation
  const { row } = arrival
  if (row && isWithdrawn(row, arrival.generation)) return carryOut(invocation, arrival)
  if (nextStep(arrival, aws.host.now()).step === 'run' && !hasTimeToStart(invocation, arrival)) {
    if (!arrival.redelivered) await recordPostponement(invocation, arrival)
    return postponed(invocation, arrival, 'late')
  }
  const message =
    arrival.message ?? (await readIfArchived(aws, { ...invocation.settings, id: arrival.id }, row?.letter?.edit))
  if (!message) return endExpired(invocation, arrival)
  const loaded = Object.assign(arrival, { message })
  if (arrival.redelivered && !(await recordStart(invocation, arrival, alone))) return standBack(invocation, arrival)

  const result = invocation.viaMiddleware
    ? ((await invocation.viaMiddleware(arrival.delivery, message, (stopped) => attempt(invocation, loaded, stopped))) ??
      'skipped')
    : await attempt(invocation, loaded)
  if (result === 'failed') return carryOut(invocation, arrival)
  if (result === 'busy' || result === 'late' || result === 'skipped') {
    await recordPostponement(invocation, arrival)
    return postponed(invocation, arrival, result)
  }
  if (arrival.mark) {
    await recordFinish(invocation, arrival, result === 'test-event' ? 'done' : result).catch((error) => {
      invocation.report.warn(arrival, 'The message is finished, but its row could not record that', error)
    })
  }
  return result === 'test-event' ? { status: 'discarded', reason: "It is S3's test event" } : { status: result }
}

/** No later delivery would find the message either, and meanwhile the carrier would hold up its FIFO group. */
async function endExpired(invocation: Invocation, arrival: Arrival): Promise<Outcome> {
  const error = new ReprieveError('invalid', 'Expired', 'Its message has expired from the archive. Discard it.')
  await recordFailure(invocation, arrival, {
    class: 'invalid',
    error: reportOf(error),
    decide: () => ({ action: 'dead-letter', why: 'permanent' }),
    uncounted: true,
  })
  return carryOut(invocation, arrival)
}

/** The row says that the message is not to run now. */
async function standBack(invocation: Invocation, arrival: Arrival): Promise<Outcome> {
  const { step } = nextStep(arrival, invocation.aws.host.now())
  return step === 'act' ? carryOut(invocation, arrival) : postponed(invocation, arrival, 'busy')
}

function postponed({ aws, settings }: Invocation, { delivery }: Arrival, why: keyof typeof POSTPONEMENTS): Kept {
  const wait = why === 'late' ? SECOND : pauseMs(settings, delivery)
  return { status: 'postponed', until: aws.host.now() + wait, reason: POSTPONEMENTS[why] }
}

/** Our own failures are never classified or counted. */
async function postpone(invocation: Invocation, arrival: Arrival, outage: unknown): Promise<Kept> {
  if (arrival.mark) await recordPostponement(invocation, arrival).catch(() => {})
  const outcome = { ...postponed(invocation, arrival, 'outage'), outage }
  // Coming back while its mark is fresh is how a message shows that the process did not die.
  return arrival.mark ? { ...outcome, until: invocation.aws.host.now() + SECOND } : outcome
}

async function respectLimits(invocation: Invocation, arrival: Arrival, kept: Kept): Promise<Outcome> {
  const { row } = arrival
  const limit = nearingLimit(invocation.settings, arrival.delivery, kept.until, invocation.aws.host.now())
  if (!limit || 'outage' in arrival || (row && isClosed(row, arrival.generation))) return kept
  const failureClass = row?.cause?.class ?? 'unknown'
  const lastly = kept.reason ?? (row?.cause && `It last failed with ${headlineOf(row.cause.error)}`)
  await recordFailure(invocation, arrival, {
    class: failureClass,
    error: reportOf(new ReprieveError(failureClass, 'QueueLimit', `${limit} ${lastly}`)),
    decide: () => ({ action: 'dead-letter', why: 'queue-limit' }),
    uncounted: true,
  })
  return carryOut(invocation, arrival)
}
