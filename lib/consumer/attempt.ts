import type { Claim, ClaimContext, ClaimRequest } from '../ledger/ledger.ts'
import { labelsOf } from '../message/labels.ts'
import type { Message } from '../message/message.ts'
import { attemptsOf } from '../store/message-row.ts'
import { type Arrival, defectOf } from './arrival.ts'
import { HUNG, hangFinding } from './deadline.ts'
import { type Failed, failedBy, failedByRefusal, failedInHandler, failedInParsing } from './failure.ts'
import type { Identity } from './identify.ts'
import type { Invocation } from './invocation.ts'
import { type Job, jobFor } from './job.ts'
import { fallBack, judge } from './judge.ts'
import { recordFailure } from './record.ts'
import { claimInOrder, keepIfSuspect, waitBehind } from './versions.ts'

/** `failed`: the verdict is in the row. `busy` and `late`: the handler did not start. */
export type Result = 'done' | 'duplicate' | 'stale' | 'failed' | 'busy' | 'late' | 'test-event'

interface Attempt {
  invocation: Invocation
  job: Job
  arrival: Arrival & { message: Message }
  event?: unknown
}

export function hasTimeToStart({ deadline, job }: Invocation, { id }: Arrival): boolean {
  return deadline.allows(id, job.repeatable)
}

export function claimContextOf({ aws, deadline }: Invocation): ClaimContext {
  return { aws, leaseUntil: deadline.leaseUntil, timeLeft: deadline.timeLeft }
}

/** Parse, claim, handle. It throws only if something of Reprieve's own is out of reach. */
export async function attempt(
  invocation: Invocation,
  arrival: Attempt['arrival'],
  stopped?: { thrown: unknown },
): Promise<Result> {
  const { id, message, generation, delivery } = arrival
  const defect = generation === 0 ? defectOf(message) : undefined
  const job = jobFor(invocation.job, message, { generation, carried: delivery.id !== message.id })
  if (stopped) {
    arrival.labels = labelsOf(message)
    return fail({ invocation, job, arrival }, await failedInParsing(invocation, job, id, stopped.thrown))
  }
  const reading = defect ? undefined : await invocation.deadline.watch(() => job.read(message))
  if (reading === undefined || reading === HUNG) {
    arrival.labels = labelsOf(message)
    return fail({ invocation, job, arrival }, failedBy(defect ?? hangFinding()))
  }
  arrival.labels = reading.labels
  if (!reading.ok) {
    if (reading.isS3TestEvent) return 'test-event'
    return fail({ invocation, job, arrival }, await failedInParsing(invocation, job, id, reading.error))
  }
  const { event, identity } = reading
  const shared = [`key ${identity.key}`, ...(identity.guard ? [`subject ${identity.guard.subject}`] : [])]
  return invocation.inTurn(shared, () => claimAndHandle({ invocation, job, arrival, event }, identity))
}

async function claimAndHandle(attempt: Attempt, identity: Identity): Promise<Result> {
  const { invocation, job, arrival } = attempt
  if (!hasTimeToStart(invocation, arrival)) return 'late'
  const request: ClaimRequest = {
    consumer: invocation.settings.consumer,
    ...identity,
    ticket: job.repeatable ? undefined : `${arrival.id}#${arrival.generation}`,
    replayed: arrival.generation > 0,
    force: arrival.generation > 0 && arrival.row?.letter?.force === true,
    rewind: arrival.generation > 0 && arrival.row?.letter?.rewind ? `${arrival.id}#${arrival.generation}` : undefined,
  }
  const claim = await claimInOrder(job.ledger, request, claimContextOf(invocation))
  if (claim.refused === 'duplicate' || claim.refused === 'busy') return claim.refused
  if (claim.refused === 'stale' || claim.refused === 'overtaken') {
    const failure =
      claim.refused === 'stale'
        ? keepIfSuspect(claim, arrival.message.sentAt, arrival.row)
        : waitBehind(claim, arrival.row, invocation.settings, invocation.aws.host.now())
    if (!failure) return 'stale'
    await recordFailure(invocation, arrival, failure)
    return 'failed'
  }
  if (claim.refused) {
    // No fallback: it would run with no claim on the key.
    await recordFailure(invocation, arrival, judge(invocation, job, failedByRefusal(claim)))
    return 'failed'
  }
  // The ledger may have been slow.
  if (hasTimeToStart(invocation, arrival)) return handle(attempt, claim)
  await claim.release({ inDoubt: false })
  return 'late'
}

async function handle(attempt: Attempt, claim: Claim<unknown>): Promise<Result> {
  const { invocation, job, arrival, event } = attempt
  const { id, body, attributes } = arrival.message
  const { signal, watch } = invocation.deadline
  // A copy, so that a handler cannot change what is retried or dead-lettered.
  const message = { id, body, attributes: Object.keys(attributes).length > 0 ? structuredClone(attributes) : {} }
  const context = { attempt: attemptsOf(arrival.row) + 1, signal, message, tx: claim.tx }

  async function run(): Promise<void> {
    await job.handle(event, context)
    if (job.ledger.atomic && !abandoned) await claim.finish()
  }

  let abandoned = false
  try {
    abandoned = (await watch(run)) === HUNG
  } catch (error) {
    return fail(attempt, await failedInHandler(invocation, job, id, error), claim)
  }
  if (abandoned) {
    claim.abandon()
    return fail(attempt, { ...failedBy(hangFinding()), mayHaveRun: !job.repeatable })
  }
  if (!job.ledger.atomic) await finishRegardless(attempt, claim)
  return 'done'
}

/** The effect has happened, and leaving the message on the queue would only repeat it. */
async function finishRegardless({ invocation, arrival }: Attempt, claim?: Claim<unknown>): Promise<void> {
  await claim?.finish().catch((error) => {
    invocation.report.warn(arrival, 'The message is done, but the ledger could not record its key', error)
  })
}

async function fail(attempt: Attempt, failed: Failed, claim?: Claim<unknown>): Promise<Result> {
  const { invocation, job, arrival } = attempt
  const warn = (error: unknown) => invocation.report.warn(arrival, 'The ledger could not release the key', error)
  await claim?.rollBack().catch(warn)
  // A failure before the event is known has a fallback only if it is `invalid`.
  const hasFallback = 'event' in attempt || failed.class === 'invalid'
  const fallback = hasFallback ? await fallBack(invocation, job, arrival, attempt.event, failed) : {}
  if (fallback.done) {
    await finishRegardless(attempt, claim)
    return 'done'
  }
  try {
    await recordFailure(invocation, arrival, { ...judge(invocation, job, failed), fallbackError: fallback.error })
    return 'failed'
  } finally {
    // After the verdict, so that a duplicate that gets the key also finds the wait.
    if (fallback.hung) claim?.abandon()
    else await claim?.release({ inDoubt: Boolean(failed.mayHaveRun || failed.inDoubt) }).catch(warn)
  }
}
