import { ReprieveError } from '../../policy/errors.ts'
import type { ClaimRefusal, ClaimRequest } from '../ledger.ts'
import { type KeyRecord, refusalByKey, refusalByVersion, type SubjectRecord } from '../refusal.ts'
import type { Answer } from './connection.ts'
import { FORMAT } from './schema.ts'

/** What the inbox holds for one key and its subject. */
export interface Records {
  key: KeyRecord & { owner?: string; lease_until?: number }
  subject: SubjectRecord
  isMigrated: boolean
}

/** From the answer to the `read` statement. */
export function recordsOf({ format, key, subject, migrated }: Answer): Records {
  if (Number(format) !== FORMAT) {
    const message =
      `The inbox's tables are of format ${format}, and this version of sqs-reprieve needs ${FORMAT}. ` +
      'Run the INBOX_SCHEMA of the version that is deployed, or upgrade it.'
    throw new ReprieveError('unknown', 'InboxFormat', message)
  }
  const isMigrated = migrated === 'true'
  const { event_hash: eventHash, event_type: eventType, ...ofKey } = JSON.parse(key ?? '{"done":false}')
  const { applied, started, applied_sent_at: sentAt, started_by: startedBy } = JSON.parse(subject ?? '{}')
  // Without the column every stale event would be kept. It is skipped instead, as if sent before the applied one.
  const appliedSentAt = isMigrated ? (sentAt ?? undefined) : Number.POSITIVE_INFINITY
  return {
    key: { ...ofKey, eventHash, eventType },
    subject: { applied: versionOf(applied), appliedSentAt, started: versionOf(started), startedBy },
    isMigrated,
  }
}

export function refusalOf(request: ClaimRequest, { key, subject }: Records): ClaimRefusal | undefined {
  return refusalByKey(request, key) ?? refusalByVersion(request, subject)
}

function versionOf(numeric?: string | null): number | bigint | undefined {
  if (!numeric) return undefined
  return numeric.includes('.') ? Number(numeric) : BigInt(numeric)
}
