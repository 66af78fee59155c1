import type { Item, Value } from '../../aws/dynamodb.ts'
import { rowPrefix } from '../../settings.ts'
import { checkFormat, FORMAT } from '../../store/rows.ts'
import type { ClaimRequest, Guard, Refusal, Version } from '../ledger.ts'
import { refusalByVersion, type SubjectRecord, startedByOf, startOf } from '../refusal.ts'
import { finishedVersion, type Holder, OWNED, PERSISTENTLY, RELEASE } from './key-row.ts'

/** Below every version that a message may have. */
const NO_VERSION = -1e38

// A claim keeps what it overwrites in the row itself, so that it can be put back even if the claim's answer is lost.
const CLAIM = `SET #owner = :owner, #leaseUntil = :leaseUntil, #format = :format,
  #startedBefore = if_not_exists(#started, :noVersion), #started = :version,
  #keyBefore = if_not_exists(#key, :nothing), #key = :key,
  #startedByBefore = if_not_exists(#startedBy, :nothing), #startedBy = :startedBy`
const RESTORE = 'SET #started = #startedBefore, #key = #keyBefore, #startedBy = #startedByBefore'
const FINISH = 'SET #applied = :version, #appliedSentAt = :sentAt'
const REWIND = `${FINISH}, #started = :version, #format = :format REMOVE #key, #startedBy ADD #rewinds :rewinds`

const IS_FREE = `(attribute_not_exists(#owner) OR #leaseUntil <= :now)
  AND (attribute_not_exists(#format) OR #format = :format)`
const IS_NEWEST = '(attribute_not_exists(#started) OR #started <= :version)'

/** The row of one subject in the DynamoDB table, as seen by one would-be holder. It is kept for good. */
export function subjectRow(request: ClaimRequest, guard: Guard, { aws: { table, host }, owner, leaseUntil }: Holder) {
  const { consumer, key, rewind } = request
  const pk = `${rowPrefix(consumer)}subject#${guard.subject}`
  const values = {
    owner,
    leaseUntil,
    key,
    version: guard.version,
    sentAt: guard.sentAt,
    startedBy: startedByOf(guard, host.now()),
    format: FORMAT,
    now: host.now(),
    noVersion: NO_VERSION,
    nothing: '',
  }

  async function refusalOf(row: Item = {}): Promise<Refusal | undefined> {
    checkFormat(`Row ${pk}`, row.format ?? FORMAT)
    const record = recordOf(row)
    const { started } = record
    const refusal = refusalByVersion(request, record)
    if (refusal?.refused === 'stale' || started === undefined || started <= guard.version) return refusal
    // A key and its subject are finished by two writes. If only the key's landed, nothing will repeat the other.
    const hasFinished = (await finishedVersion(table, consumer, String(row.key))) === started
    return hasFinished ? { refused: 'stale', by: started, newerSentAt: startOf(record)?.sentAt } : refusal
  }

  async function claimIf(condition: string, more?: Item): Promise<boolean> {
    const expressions = { condition: `${IS_FREE} AND ${condition}`, values: { ...values, ...more } }
    return (await table.update(pk, CLAIM, expressions)) !== undefined
  }

  return {
    async peek(): Promise<Refusal | undefined> {
      return rewind ? undefined : refusalOf(await table.get(pk))
    },

    /** False if someone holds the subject. */
    async rewind(): Promise<boolean> {
      if (!rewind) return true
      const condition = `${IS_FREE} AND NOT contains(#rewinds, :rewind)`
      const rewound = await table.update(pk, REWIND, { condition, values: { ...values, rewind, rewinds: [rewind] } })
      const { rewinds } = rewound ?? (await table.get(pk)) ?? {}
      return Array.isArray(rewinds) && rewinds.includes(rewind)
    },

    async claim(): Promise<Refusal | undefined> {
      if (await claimIf(IS_NEWEST)) return undefined
      const row = await table.get(pk)
      // The write landed, its answer was lost, and the second try found the subject taken.
      if (row?.owner === owner) return undefined
      const refusal = await refusalOf(row)
      if (refusal) return refusal
      // Either someone holds the subject, or its newer version is one that need not be waited for.
      const isHeld = Number(row?.leaseUntil) > host.now()
      const isUnchanged = '#started = :seen AND (attribute_not_exists(#applied) OR #applied <= :version)'
      const seen = { seen: row?.started, seenBy: row?.startedBy }
      const claimed = !isHeld && seen.seenBy && (await claimIf(`${isUnchanged} AND #startedBy = :seenBy`, seen))
      return claimed || (!isHeld && (await table.get(pk))?.owner === owner) ? undefined : { refused: 'busy' }
    },

    async finish(): Promise<void> {
      await table.update(pk, `${FINISH} ${RELEASE}`, { condition: OWNED, values }, PERSISTENTLY)
    },

    async release(inDoubt: boolean): Promise<void> {
      await table.update(pk, inDoubt ? RELEASE : `${RESTORE} ${RELEASE}`, { condition: OWNED, values })
    },
  }
}

function recordOf({ applied, appliedSentAt, started, startedBy }: Item): SubjectRecord {
  return {
    applied: numeric(applied),
    appliedSentAt: appliedSentAt === undefined ? undefined : Number(appliedSentAt),
    started: numeric(started),
    startedBy: startedBy?.toString(),
  }
}

function numeric(value: Value | undefined): Version | undefined {
  return typeof value === 'number' || typeof value === 'bigint' ? value : undefined
}
