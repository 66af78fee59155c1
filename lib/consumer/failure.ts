import type { Refusal } from '../ledger/ledger.ts'
import type { InvalidMessageError } from '../message/invalid.ts'
import { type FailureClass, isFailureClass } from '../policy/classes.ts'
import { classify } from '../policy/classify.ts'
import { declaredClass, ReprieveError } from '../policy/errors.ts'
import { leavesInDoubt } from '../policy/in-doubt.ts'
import type { Invocation } from './invocation.ts'
import type { Job } from './job.ts'

/** A failed attempt, classified. */
export interface Failed {
  class: FailureClass
  error: unknown
  code?: string
  retryAfterMs?: number
  /** A handler that is not repeatable has started, and has not said that nothing happened. */
  mayHaveRun?: boolean
  /** The handler was cut off in mid-request, so its version goes on holding back older ones. */
  inDoubt?: boolean
}

export function failedBy(finding: ReprieveError | InvalidMessageError): Failed {
  return { class: declaredClass(finding) ?? 'unknown', error: finding }
}

export async function failedInHandler(invocation: Invocation, job: Job, id: string, error: unknown): Promise<Failed> {
  const { signal } = invocation.deadline
  const declared = declaredClass(error)
  const nothingHappened = (declared === 'locked' || declared === 'transient') && error !== signal.reason
  const failed = await classified(invocation, job, id, error)
  return { ...failed, mayHaveRun: !job.repeatable && !nothingHappened }
}

/** A refinement that asks a database may fail as any handler does, and that says nothing about the payload. */
export async function failedInParsing(invocation: Invocation, job: Job, id: string, error: unknown): Promise<Failed> {
  return declaredClass(error) === 'invalid' ? { class: 'invalid', error } : classified(invocation, job, id, error)
}

async function classified(invocation: Invocation, job: Job, id: string, error: unknown): Promise<Failed> {
  const { signal } = invocation.deadline
  const found = classify(error, invocation.aws.host.now())
  // Each library has its own error for an aborted signal.
  const aborted = signal.aborted && (found.class === 'unknown' || found.class === 'transient') && !declaredClass(error)
  const failed: Failed = { ...found, ...(aborted && { class: 'transient', code: 'DEADLINE' }), error }
  const inDoubt = aborted || (signal.aborted && error === signal.reason) || leavesInDoubt(error, found)
  return { ...failed, class: (await teamsClass(invocation, job, id, error)) ?? failed.class, inDoubt }
}

async function teamsClass({ report, deadline }: Invocation, job: Job, id: string, error: unknown) {
  try {
    const answer = await deadline.watch(() => job.classify?.(error))
    if (isFailureClass(answer) && answer !== 'invalid' && answer !== 'crashed') return answer
    if (answer) report.warn({ id }, 'classify must return rejected, locked, transient, conflict, unknown or nothing')
  } catch (thrown) {
    report.warn({ id }, 'classify threw, so the built-in rules were used', thrown)
  }
  return undefined
}

export function failedByRefusal(refusal: Extract<Refusal, { refused: 'other-content' | 'may-have-run' }>): Failed {
  switch (refusal.refused) {
    case 'other-content':
      return failedBy(
        new ReprieveError('conflict', 'KeyConflict', 'A message with this key and other content is finished.'),
      )
    case 'may-have-run': {
      const finding = refusal.byThisMessage
        ? new ReprieveError(
            'crashed',
            'MayHaveRun',
            'The handler started and never reported back. Check for its effect.',
          )
        : new ReprieveError(
            'conflict',
            'MayHaveRun',
            'Another message started the handler for this key. Check for its effect.',
          )
      return { ...failedBy(finding), mayHaveRun: true }
    }
  }
}

export function failedByCrash(): Failed {
  const message =
    'The process died while this message ran alone: by an exit, an uncaught exception, a lack of memory or an endless loop.'
  return failedBy(new ReprieveError('crashed', 'ProcessDied', message))
}
