import { ReprieveError } from '../../policy/errors.ts'
import type { ClaimRequest, Refusal } from '../ledger.ts'
import { type KeyRecord, refusalByKey, refusalByVersion, type SubjectRecord } from '../refusal.ts'
import type { Answer } from './connection.ts'
import { FORMAT } from './schema.ts'

/** What the inbox holds for one key and its subject. */
export interface Records {
  key: KeyRecord & { owner?: string; lease_until?: number }
  subject: SubjectRecord
}

/** From the answer to the `read` statement. */
export function recordsOf({ format, key, subject }: Answer): Records {
  if (Number(format) !== FORMAT) {
    const message =
      `The inbox's tables are of format ${format}, and this version of sqs-reprieve needs ${FORMAT}. ` +
      'Run the INBOX_SCHEMA of the version that is deployed, or upgrade it.'
    throw new ReprieveError('unknown', 'InboxFormat', message)
  }
  const { applied, started } = JSON.parse(subject ?? '{}')
  return {
    key: key ? JSON.parse(key) : { done: false },
    subject: { applied: versionOf(applied), started: versionOf(started) },
  }
}

export function refusalOf(request: ClaimRequest, { key, subject }: Records): Refusal | undefined {
  return refusalByKey(request, key) ?? (request.guard && refusalByVersion(request.guard.version, subject))
}

function versionOf(numeric?: string | null): number | bigint | undefined {
  if (!numeric) return undefined
  return numeric.includes('.') ? Number(numeric) : BigInt(numeric)
}
