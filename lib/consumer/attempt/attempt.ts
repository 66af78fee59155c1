import type { Unsent } from '../../ledger/outbox.ts'
import { looksLikeCarrier } from '../../message/carrier.ts'
import { reservedAttributeOf } from '../../message/cause.ts'
import { InvalidMessageError } from '../../message/invalid.ts'
import { labelsOf } from '../../message/labels.ts'
import type { Message } from '../../message/message.ts'
import { mayBeIgnored } from '../../store/message-row.ts'
import type { Arrival } from '../arrival.ts'
import { configFor, withRoute } from '../config.ts'
import type { Invocation } from '../invocation.ts'
import { HUNG, hangError } from '../lambda/deadline.ts'
import type { Parsed } from '../parse/parse.ts'
import { ignoredTypeError } from '../parse/routes.ts'
import { handleInTurn } from './claim.ts'
import { failedByExpiry, failedIn, failedWithoutOutbox } from './failure.ts'
import { fallBack } from './handle.ts'
import { sendEvents, unsentOf } from './outbox.ts'
import { type AttemptContext, LATE, type Notes, type Result } from './result.ts'
import { stepsOfKeyOf } from './steps/identity.ts'
import { stepsOf } from './steps/steps.ts'

/** Parse, claim, handle. It throws only if the archive or the outbox is out of reach. */
export async function attempt(invocation: Invocation, arrival: Arrival, notes: Notes): Promise<Result> {
  const freeSlot = await invocation.takeSlot()
  try {
    if (!invocation.deadline.allows(arrival.id)) return LATE
    const message = await arrival.readMessage(arrival.row)
    if (!message) return { status: 'failed', failure: failedByExpiry() }
    const config = configFor(invocation.config, message, arrival)
    const attempt = { invocation, config, arrival, message, freeSlot, notes }
    if (config.outbox && arrival.redelivered) return await sendOrRun(attempt)
    const unsent = !config.outbox && arrival.row?.unsent
    return unsent ? { status: 'failed', failure: failedWithoutOutbox(unsent) } : await run(attempt)
  } finally {
    freeSlot()
  }
}

/**
 * For a message that may have committed events before. They are looked for by its id, and ahead of all else, since a deploy
 * may have changed its key, or have it refused or ignored.
 */
async function sendOrRun(attempt: AttemptContext): Promise<Result> {
  const { row, generation } = attempt.arrival
  const unsent = await unsentOf(attempt.invocation, attempt.arrival)
  // A fix may be other work than was committed. The ledger will say.
  const isFixed = row?.letter?.edit !== undefined || Boolean(row?.fix?.edits.length)
  const sent = unsent && (await resumeSending(attempt, unsent, isFixed))
  // Its key may since have changed, or been finished anew by force. The ledger would then let it run a second time.
  if (row?.committedIn === generation) return sent ?? { status: 'duplicate', labels: labelsOf(attempt.message) }
  if (sent && (sent.status !== 'done' || !isFixed)) return sent
  const result = await run(attempt)
  if (sent && result.status === 'duplicate') return sent
  return result.status === 'failed' ? { ...result, failure: { unsent: 0, ...result.failure } } : result
}

/** The message is parsed only for its labels, its route's policy and its steps. */
async function resumeSending(attempt: AttemptContext, unsent: Unsent, isFixed: boolean): Promise<Result> {
  const { invocation, config, message, notes } = attempt
  const { watch, signal } = invocation.deadline
  const parsed = await watch(() => config.parse(message, signal))
  if (parsed === HUNG) return { status: 'failed', failure: await failedIn('parser', attempt, hangError()) }
  const { labels } = parsed
  await notes.label(labels)
  const isAsCommitted = !isFixed && parsed.status === 'parsed' && parsed.identity.key === unsent.key
  if (isAsCommitted) await stepsOf(attempt, parsed).finish({ isDuplicate: true })
  const result = await sendEvents({ ...attempt, config: withRoute(config, parsed) }, unsent)
  return describe(result, parsed)
}

async function run(attempt: AttemptContext): Promise<Result> {
  const { invocation, arrival, message } = attempt
  if (!invocation.viaMiddleware) return parseAndHandle(attempt)
  const result = await invocation.viaMiddleware(arrival.delivery, message, (stopped) =>
    stopped ? failBeforeHandler(attempt, 'middleware', stopped.thrown) : parseAndHandle(attempt),
  )
  return result ?? { status: 'postponed', why: 'skipped' }
}

async function parseAndHandle(attempt: AttemptContext): Promise<Result> {
  const { invocation, config, arrival, message } = attempt
  // An operator's replay overrules this.
  const reserved = arrival.generation === 0 && reservedIn(message)
  if (reserved) return failBeforeHandler(attempt, 'parser', reserved)
  const { watch, signal } = invocation.deadline
  const parsed = await watch(() => config.parse(message, signal))
  if (parsed === HUNG) return failBeforeHandler(attempt, 'parser', hangError())
  const { labels } = parsed
  if (parsed.status === 'ignored' && (arrival.generation > 0 || !mayBeIgnored(arrival.row))) {
    const rule = { action: 'dead-letter', why: 'permanent' } as const
    const failure = { source: 'reprieve', class: 'invalid', error: ignoredTypeError(labels), rule } as const
    return { status: 'failed', failure, labels }
  }
  if ('reason' in parsed) return { status: parsed.status, reason: parsed.reason, labels }

  await attempt.notes.label(labels)
  const routed = { ...attempt, config: withRoute(config, parsed) }
  const result = await (parsed.status === 'parsed'
    ? handleInTurn(routed, parsed)
    : failBeforeHandler(routed, 'parser', parsed.error))
  return describe(result, parsed)
}

function describe(result: Result, parsed: Parsed): Result {
  const { labels } = parsed
  if (result.status !== 'failed') return { ...result, labels }
  const event = parsed.status === 'parsed' ? parsed.event : undefined
  const stepsOfKey = parsed.status === 'parsed' ? stepsOfKeyOf(parsed) : undefined
  return { ...result, labels, failure: { ...result.failure, event, payloadAt: parsed.payloadAt?.(), stepsOfKey } }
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

async function failBeforeHandler(
  attempt: AttemptContext,
  source: 'middleware' | 'parser',
  error: unknown,
): Promise<Result> {
  const labels = labelsOf(attempt.message)
  const thrown = await failedIn(source, attempt, error)
  // There is no event yet, and only the fallback of `invalid` does without one.
  const failure = thrown.class === 'invalid' ? await fallBack(attempt, undefined, thrown) : thrown
  return failure ? { status: 'failed', failure, labels } : { status: 'done', labels }
}
