import { ReprieveError } from '../../policy/errors.ts'
import { text } from '../../policy/inspect.ts'

// PostgreSQL's own words stay out of logs, so the errors that a team can fix get words of ours.
type Explanations = Record<string, [name: string, message: string]>

export const WHEN_READING: Explanations = {
  '42P01': [
    'InboxMissing',
    "The database has no inbox tables. Run INBOX_SCHEMA of 'sqs-reprieve/postgres' there: await pool.query(INBOX_SCHEMA).",
  ],
  '42501': [
    'InboxForbidden',
    "The database's user may not use the inbox. Grant it USAGE on the schema reprieve, and SELECT, INSERT and UPDATE on its tables.",
  ],
}

export const WHEN_COMMITTING: Explanations = {
  '25P02': [
    'TransactionAborted',
    'A statement on tx failed and the handler went on, so nothing was committed. Throw that error, or use a SAVEPOINT.',
  ],
  '34000': [
    'TransactionEnded',
    'The handler ran ROLLBACK on tx with no BEGIN of its own, so nothing was committed. Leave COMMIT and ROLLBACK to Reprieve: return, or throw.',
  ],
}

export function explained(error: unknown, explanations: Explanations): unknown {
  const explanation = explanations[text(error, 'code')]
  return explanation ? new ReprieveError('unknown', ...explanation) : error
}
