import { type Claim, type ClaimRequest, NotCommitted } from '../ledger/ledger.ts'
import { looksLikeCarrier } from '../message/carrier.ts'
import { reservedAttributeOf } from '../message/cause.ts'
import { InvalidMessageError } from '../message/invalid.ts'
import { type Labels, labelsOf } from '../message/labels.ts'
import { copyOf, type Message } from '../message/message.ts'
import { attemptsOf } from '../store/message-row.ts'
import type { Arrival } from './arrival.ts'
import { type ConsumerConfig, configFor, withRoute } from './config.ts'
import { HUNG, hangError } from './deadline.ts'
import { failedBy, failedByExpiry, failedIn } from './failure.ts'
import type { Invocation } from './invocation.ts'
import type { ClassifiedError } from './outcome.ts'
import type { Parsed } from './parse.ts'
import { claimInOrder, keepIfSuspect, waitBehind } from './versions.ts'

/** What came of an attempt. None of it is in the message's row yet. */
export type Result = (Finished | Failed | Postponed) & { labels?: Labels }

interface Finished {
  status: 'done' | 'duplicate' | 'stale' | 'ignored' | 'discarded'
  reason?: string
}

export interface Failed {
  status: 'failed'
  failure: ClassifiedError
  /** Frees the key. Call it after recording the verdict, so that a duplicate that gets the key also finds the wait. */
  release?(): Promise<void>
}

/** The handler did not start. */
export interface Postponed {
  status: 'postponed'
  why: 'busy' | 'late' | 'skipped' | 'outage'
  outage?: unknown
}

const LATE: Postponed = { status: 'postponed', why: 'late' }

type ParsedEvent = Extract<Parsed, { status: 'parsed' }>

interface Attempt {
  invocation: Invocation
  config: ConsumerConfig
  arrival: Arrival
  message: Message
  /** Lets the next message start. */
  freeSlot(): void
}

/** Parse, claim, handle. It throws only if the archive is out of reach. */
export async function attempt(invocation: Invocation, arrival: Arrival): Promise<Result> {
  const freeSlot = await invocation.takeSlot()
  try {
    if (!invocation.deadline.allows(arrival.id)) return LATE
    const message = await arrival.readMessage()
    if (!message) return { status: 'failed', failure: failedByExpiry() }
    const config = configFor(invocation.config, message, arrival)
    const attempt = { invocation, config, arrival, message, freeSlot }
    if (!invocation.viaMiddleware) return await parseAndHandle(attempt)
    const result = await invocation.viaMiddleware(arrival.delivery, message, (stopped) =>
      stopped ? failBeforeHandler(attempt, 'middleware', stopped.thrown) : parseAndHandle(attempt),
    )
    return result ?? { status: 'postponed', why: 'skipped' }
  } finally {
    freeSlot()
  }
}

async function parseAndHandle(attempt: Attempt): Promise<Result> {
  const { invocation, config, arrival, message } = attempt
  // An operator's replay overrules this.
  const reserved = arrival.generation === 0 && reservedIn(message)
  if (reserved) return failBeforeHandler(attempt, 'parser', reserved)
  const { watch, signal } = invocation.deadline
  const parsed = await watch(() => config.parse(message, signal))
  if (parsed === HUNG) return failBeforeHandler(attempt, 'parser', hangError())
  const { labels } = parsed
  if ('reason' in parsed) return { status: parsed.status, reason: parsed.reason, labels }

  const routed = { ...attempt, config: withRoute(config, parsed) }
  const result = await (parsed.status === 'parsed'
    ? handleInTurn(routed, parsed)
    : failBeforeHandler(routed, 'parser', parsed.error))
  if (result.status !== 'failed') return { ...result, labels }
  const event = parsed.status === 'parsed' ? parsed.event : undefined
  return { ...result, labels, failure: { ...result.failure, event, payloadAt: parsed.payloadAt?.() } }
}

/** A failed attempt keeps its turn until its verdict has been recorded. */
async function handleInTurn(attempt: Attempt, parsed: ParsedEvent): Promise<Result> {
  const { key, guard } = parsed.identity
  const unlock = await attempt.invocation.lock(guard ? [`key ${key}`, `subject ${guard.subject}`] : [`key ${key}`])
  const result: Result = await claimAndHandle(attempt, parsed).catch(outageOf)
  if (result.status === 'failed')
    return { ...result, release: () => Promise.resolve(result.release?.()).finally(unlock) }
  unlock()
  return result
}

/** Reprieve's own failures are never classified, and spend no attempt. */
export function outageOf(outage: unknown): Postponed {
  return { status: 'postponed', why: 'outage', outage }
}

function reservedIn({ body, attributes }: Message): InvalidMessageError | undefined {
  if (looksLikeCarrier(body)) {
    return new InvalidMessageError('CARRIER', 'The body claims to be a carrier, but this consumer did not make it.')
  }
  const name = reservedAttributeOf(attributes)
  if (name === undefined) return undefined
  const message = `The attribute ${name} is reserved for dead letters. To send one back, use "reprieve replay".`
  return new InvalidMessageError('RESERVED_ATTRIBUTE', message)
}

async function claimAndHandle(attempt: Attempt, parsed: ParsedEvent): Promise<Result> {
  const { invocation, config, arrival, message } = attempt
  const { id, generation, row } = arrival
  if (!invocation.deadline.allows(id)) return LATE
  const replay = generation > 0 ? row?.letter : undefined
  const request: ClaimRequest = {
    consumer: invocation.settings.consumer,
    ...parsed.identity,
    ticket: config.repeatable ? undefined : `${id}#${generation}`,
    replayed: generation > 0,
    force: replay?.force === true,
    rewind: replay?.rewind ? `${id}#${generation}` : undefined,
  }
  const claim = await claimInOrder(config.ledger, request, invocation.claimContext)
  // No refusal reaches a fallback, which would run with no claim on the key.
  switch (claim.refused) {
    case undefined:
      // The ledger may have been slow.
      if (invocation.deadline.allows(id)) return handle(attempt, parsed, claim)
      await claim.release({ inDoubt: false })
      return LATE
    case 'duplicate':
      return { status: 'duplicate' }
    case 'busy':
      return { status: 'postponed', why: 'busy' }
    case 'stale': {
      const failure = keepIfSuspect(claim, message.sentAt, row)
      return failure ? { status: 'failed', failure } : { status: 'stale' }
    }
    case 'overtaken':
      return { status: 'failed', failure: waitBehind(invocation, arrival, claim) }
    case 'other-content':
      return { status: 'failed', failure: failedBy('other-content', config.rules) }
    case 'may-have-run':
      return {
        status: 'failed',
        failure: failedBy(claim.byThisMessage ? 'started-by-this' : 'started-by-other', config.rules),
      }
  }
}

async function handle(attempt: Attempt, { event, route }: ParsedEvent, claim: Claim<unknown>): Promise<Result> {
  const { invocation, config, arrival } = attempt
  const { signal, watch } = invocation.deadline
  const message = copyOf(attempt.message)

  async function run(): Promise<void> {
    await route.handle(event, { attempt: attemptsOf(arrival.row) + 1, signal, message, tx: claim.tx })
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
    return failInHandler(attempt, event, claim, error)
  }
  if (!hung) return config.ledger.atomic ? { status: 'done' } : finish(attempt, claim)
  claim.abandon()
  const failure = { source: 'handler', class: 'transient', error: hangError(), rule: config.rules.transient } as const
  return { status: 'failed', failure: { ...failure, mayHaveRun: !config.repeatable } }
}

/** The effect has happened, so the message is done even if the ledger fails: a retry would only repeat the effect. */
async function finish({ invocation, arrival, freeSlot }: Attempt, claim: Claim<unknown>): Promise<Result> {
  freeSlot()
  await claim.finish().catch((error) => {
    invocation.report.warn(arrival, 'The message is done, but the ledger could not record its key', error)
  })
  return { status: 'done' }
}

async function failInHandler(attempt: Attempt, event: unknown, claim: Claim<unknown>, error: unknown): Promise<Result> {
  const { invocation, arrival } = attempt
  const warn = (outage: unknown) => invocation.report.warn(arrival, 'The ledger could not release the key', outage)
  const thrown = await failedIn('handler', attempt, error)
  await claim.rollBack().catch(warn)
  const failure = await fallBack(attempt, event, thrown)
  if (!failure) return finish(attempt, claim)
  const inDoubt = Boolean(failure.mayHaveRun || failure.inDoubt)
  const release = async () => (failure.fallback?.hung ? claim.abandon() : claim.release({ inDoubt }).catch(warn))
  return { status: 'failed', failure, release }
}

async function failBeforeHandler(attempt: Attempt, source: 'middleware' | 'parser', error: unknown): Promise<Result> {
  const labels = labelsOf(attempt.message)
  const thrown = await failedIn(source, attempt, error)
  // There is no event yet, and only the fallback of `invalid` does without one.
  const failure = thrown.class === 'invalid' ? await fallBack(attempt, undefined, thrown) : thrown
  return failure ? { status: 'failed', failure, labels } : { status: 'done', labels }
}

/** Runs the class's fallback, if it has one and there is time. Nothing, if the fallback finished the message. */
async function fallBack({ invocation, config, arrival, message }: Attempt, event: unknown, failure: ClassifiedError) {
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
