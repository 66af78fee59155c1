import { type ErrorReport, reportOf } from '../message/error-report.ts'
import { InvalidMessageError } from '../message/invalid.ts'
import type { Message } from '../message/message.ts'
import { decide } from '../policy/decide.ts'
import { attemptsOf } from '../store/message-row.ts'
import type { Arrival } from './arrival.ts'
import { HUNG, hangFinding } from './deadline.ts'
import type { Failed } from './failure.ts'
import type { Invocation } from './invocation.ts'
import type { Job } from './job.ts'
import type { FailureRecord } from './record.ts'

/** Puts a failure to the policy. */
export function judge({ aws }: Invocation, job: Job, failed: Failed): FailureRecord {
  const { error, code, mayHaveRun, retryAfterMs } = failed
  const invalid = failed.class === 'invalid' && error instanceof InvalidMessageError && error.issues.length > 0
  const random = aws.host.random()
  return {
    class: failed.class,
    error: { ...reportOf(error, code), issues: invalid ? error.issues : undefined },
    paths: invalid ? error.paths : undefined,
    decide: (failures) => decide(job.rules[failed.class], { failures, mayHaveRun, retryAfterMs, random }),
  }
}

/** Runs the class's fallback, if it has one and there is time. */
export async function fallBack(
  { deadline }: Invocation,
  job: Job,
  { row, message: { id, body } }: Arrival & { message: Message },
  event: unknown,
  failed: Failed,
): Promise<{ done?: boolean; hung?: boolean; error?: ErrorReport }> {
  const { fallback } = job.rules[failed.class]
  const { signal } = deadline
  if (!fallback || signal.aborted) return {}
  const failure = {
    class: failed.class,
    error: failed.error,
    attempt: attemptsOf(row) + 1,
    signal,
    message: { id, body },
  }
  try {
    const answer = await deadline.watch(() => fallback(event, failure))
    return answer === HUNG ? { hung: true, error: reportOf(hangFinding()) } : { done: answer === 'done' }
  } catch (error) {
    return { error: reportOf(error) }
  }
}
