/** The last step of an attempt: runs the team's handler under a claim, and its fallback if it fails. */

import type { Duration } from '../../duration.ts'
import { type Claim, NotCommitted } from '../../ledger/ledger.ts'
import { copyOf } from '../../message/message.ts'
import { attemptsOf } from '../../store/message-row.ts'
import { HUNG, hangError } from '../lambda/deadline.ts'
import type { ClassifiedError } from '../outcome.ts'
import { caughtDeferralError, Deferral, deferralOf, deferredBy } from './defer.ts'
import { failedIn } from './failure.ts'
import type { AttemptContext, ParsedEvent, Result } from './result.ts'

export async function handle(
  attempt: AttemptContext,
  { event, route }: ParsedEvent,
  claim: Claim<unknown>,
): Promise<Result> {
  const { invocation, config, arrival } = attempt
  const { signal, watch } = invocation.deadline
  const message = copyOf(attempt.message)

  let thrownByDefer: Error | undefined
  function defer(duration: Duration): never {
    thrownByDefer ??= deferralOf(duration)
    throw thrownByDefer
  }

  async function run(): Promise<void> {
    await route.handle(event, { attempt: attemptsOf(arrival.row) + 1, signal, message, tx: claim.tx, defer })
    if (thrownByDefer) throw caughtDeferralError(thrownByDefer)
    if (config.ledger.atomic && !hung) await claim.finish()
  }

  let hung = false
  try {
    hung = (await watch(run)) === HUNG
  } catch (error) {
    if (error instanceof NotCommitted) {
      await claim.release({ inDoubt: !config.repeatable })
      return { status: 'postponed', why: error.outage ? 'outage' : 'busy', outage: error.outage }
    }
    // A handler that has caught its deferral may since have had an effect, which matters only if it is not repeatable.
    const isDeferred = thrownByDefer instanceof Deferral && config.repeatable
    return failInHandler(attempt, event, claim, isDeferred ? thrownByDefer : error)
  }
  if (!hung) return config.ledger.atomic ? { status: 'done' } : finish(attempt, claim)
  claim.abandon()
  const failure = { source: 'handler', class: 'transient', error: hangError(), rule: config.rules.transient } as const
  return { status: 'failed', failure: { ...failure, mayHaveRun: !config.repeatable } }
}

/** The effect has happened, so the message is done even if the ledger fails: a retry would only repeat the effect. */
async function finish({ invocation, arrival, freeSlot }: AttemptContext, claim: Claim<unknown>): Promise<Result> {
  freeSlot()
  await claim.finish().catch((error) => {
    invocation.report.warn(arrival, 'The message is done, but the ledger could not record its key', error)
  })
  return { status: 'done' }
}

async function failInHandler(
  attempt: AttemptContext,
  event: unknown,
  claim: Claim<unknown>,
  error: unknown,
): Promise<Result> {
  const { invocation, arrival } = attempt
  const warn = (outage: unknown) => invocation.report.warn(arrival, 'The ledger could not release the key', outage)
  const isDeferred = error instanceof Deferral
  const thrown = isDeferred
    ? deferredBy(error, arrival.row, invocation.aws.host.now())
    : await failedIn('handler', attempt, error)
  await claim.rollBack().catch(warn)
  const failure = isDeferred ? thrown : await fallBack(attempt, event, thrown)
  if (!failure) return finish(attempt, claim)
  const inDoubt = Boolean(failure.mayHaveRun || failure.inDoubt)
  const release = async () => (failure.fallback?.hung ? claim.abandon() : claim.release({ inDoubt }).catch(warn))
  return { status: 'failed', failure, release }
}

/** Runs the class's fallback, if it has one and there is time. Nothing, if the fallback finished the message. */
export async function fallBack(
  { invocation, config, arrival, message }: AttemptContext,
  event: unknown,
  failure: ClassifiedError,
) {
  const { id, body } = message
  const { fallback } = config.rules[failure.class]
  const { signal, watch } = invocation.deadline
  if (!fallback || signal.aborted) return failure
  const { class: failureClass, error } = failure
  const told = { class: failureClass, error, attempt: attemptsOf(arrival.row) + 1, signal, message: { id, body } }
  try {
    const answer = await watch(() => fallback(event, told))
    if (answer === HUNG) return { ...failure, fallback: { error: hangError(), hung: true } }
    return answer === 'done' ? undefined : failure
  } catch (error) {
    return { ...failure, fallback: { error, hung: false } }
  }
}
