import { titleOf } from '../../../message/error-report.ts'
import type { LetterDetail } from '../../../operator/protocol.ts'
import { plural } from '../ui/format.ts'
import { ClassLabel, Version, When } from '../ui/labels.tsx'

const WHY: Record<NonNullable<LetterDetail['cause']['why']>, string> = {
  permanent: 'The policy does not retry this class.',
  exhausted: 'It used all of its attempts.',
  'not-repeatable': 'The handler is not repeatable, and may have had its effect. Check before you replay.',
  'queue-limit': 'It neared the queue’s limit on age or receives.',
  'given-up': 'An operator gave up on its retries.',
  'moved-by-sqs': 'SQS moved it by its redrive policy: the consumer may not have been running.',
  'moved-by-scheduler': 'Scheduler could not deliver its retry.',
}

export function Cause({ letter: { cause, status, needsForce, mayHaveRun, watched } }: { letter: LetterDetail }) {
  const { error, fallbackError } = cause
  return (
    <section class="card cause padded stack tight" data-class={cause.class} aria-label="Cause">
      <div class="row">
        <ClassLabel name={cause.class} />
        <h2>{titleOf(error)}</h2>
      </div>
      <p class="message">{error.message}</p>
      {error.issues?.some(({ message }) => !error.message.includes(message)) && (
        <ul class="issues">
          {error.issues.map(({ path, message }) => (
            <li>
              <code class="bad">{path}</code> {message}
            </li>
          ))}
        </ul>
      )}
      {fallbackError && (
        <p class="message">
          The fallback failed too: <b>{titleOf(fallbackError)}</b> {fallbackError.message}
        </p>
      )}
      <p class="muted">
        Failed <When at={cause.at} as="age" />
        {cause.attempts > 0 && ` after ${plural(cause.attempts, 'attempt')}`}
        {cause.consumerVersion && ', in version '}
        <Version version={cause.consumerVersion} />. {cause.why && !watched && WHY[cause.why]}{' '}
        {status === 'open' && needsForce} {mayHaveRun}
      </p>
    </section>
  )
}
