import type { Item } from '../../aws/dynamodb.ts'
import { rowPrefix } from '../../settings.ts'
import { checkFormat, FORMAT } from '../../store/rows.ts'
import type { ClaimRefusal, ClaimRequest, Guard } from '../ledger.ts'
import { isBelow, mayRewind, refusalByVersion, type SubjectRecord, startedByOf, startOf } from '../refusal.ts'
import { finishedVersion, type Holder, OWNED, PERSISTENTLY, RELEASE } from './key-row.ts'

type SubjectItem = Item & SubjectRecord

/** Below every version that a message may have. */
const NO_VERSION = -1e38

// A claim keeps what it overwrites in the row itself, so that it can be put back even if the claim's answer is lost.
const CLAIM = [
  'SET #owner = :owner, #leaseUntil = :leaseUntil, #format = :format',
  '#startedBefore = if_not_exists(#started, :noVersion), #started = :version',
  '#keyBefore = if_not_exists(#key, :nothing), #key = :key',
  // The first release wrote no `startedBy`. If its start was of this version, ours stays, so that a discard can end it.
  '#startedByBefore = if_not_exists(#startedBy, :startedBy), #startedBy = :startedBy',
].join(', ')
const RESTORE = 'SET #started = #startedBefore, #key = #keyBefore, #startedBy = #startedByBefore'
const FINISH = 'SET #applied = :version, #appliedSentAt = :sentAt'
const FORGET_START = '#started = if_not_exists(#applied, :noVersion) REMOVE #key, #startedBy'
/** The version may yet fail. Without a send time, an event that it makes stale is kept. */
const SET_BACK = '#applied = :version, #started = :version REMOVE #key, #startedBy, #appliedSentAt'

const IS_FREE =
  '(attribute_not_exists(#owner) OR #leaseUntil <= :now) AND (attribute_not_exists(#format) OR #format = :format)'
const IS_NEWEST = 'attribute_not_exists(#started) OR #started <= :version'
/** A claim would overwrite no start that may have finished unrecorded. */
const IS_SETTLED =
  'attribute_not_exists(#key) OR #key = :nothing OR #started = #applied OR (#key = :key AND #started = :version)'
/** The newest start is still the one that need not be waited for, and it has not been applied after all. */
const IS_STILL_IGNORED =
  '#started = :ignoredVersion AND #startedBy = :ignoredStart AND (attribute_not_exists(#applied) OR #applied <= :version)'

/** Neither version has changed since the row was read. */
const IS_AS_READ =
  '(attribute_not_exists(#applied) OR #applied = :readApplied) AND (attribute_not_exists(#started) OR #started = :readStarted)'

/** The row of one subject in the DynamoDB table, as seen by one would-be holder. It is kept for good. */
export function subjectRow(request: ClaimRequest, guard: Guard, { aws: { table, host }, owner, leaseUntil }: Holder) {
  const { consumer, key, rewind } = request
  const pk = `${rowPrefix(consumer)}subject#${guard.subject}`
  const values: Item = {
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

  async function refusalOf(row: SubjectItem = {}): Promise<ClaimRefusal | undefined> {
    checkFormat(`Row ${pk}`, row.format ?? FORMAT)
    const { started } = row
    const refusal = refusalByVersion(request, row)
    if (refusal?.refused === 'stale' || started === undefined || !isBelow(guard.version, started)) return refusal
    return (await hasFinished(row)) ? { refused: 'stale', by: started, newerSentAt: startOf(row)?.sentAt } : refusal
  }

  /** A key and its subject are finished by two writes. If only the key's landed, the start looks unfinished. */
  async function hasFinished(row: SubjectItem): Promise<boolean> {
    return (await finishedVersion(table, consumer, String(row.key))) === row.started
  }

  /** Makes up for the subject's lost write, before a claim overwrites the key that is the only evidence of it. */
  async function recordLostFinish(row: SubjectItem = {}): Promise<void> {
    if (!row.key || row.started === row.applied || !(await hasFinished(row))) return
    const start = { key: row.key, version: row.started, sentAt: startOf(row)?.sentAt ?? 0 }
    await table.update(pk, FINISH, { condition: '#key = :key AND #started = :version', values: start })
  }

  /** Why `claim` would refuse, given the row. It takes no lease, but notes a newer start that may be overwritten. */
  async function check(row: SubjectItem = {}): Promise<ClaimRefusal | undefined> {
    const refusal = await refusalOf(row)
    if (refusal) return refusal
    if (isBelow(guard.version, row.started ?? NO_VERSION)) {
      values.ignoredVersion = row.started
      values.ignoredStart = row.startedBy
    }
    return Number(row.leaseUntil) > host.now() ? { refused: 'busy' } : undefined
  }

  /** A rewind undoes only what is newer. Raising the version would make older events stale, even if this one then fails. */
  function undoingOf(row: SubjectItem): string[] {
    if (!mayRewind(request, row)) return []
    const { applied = NO_VERSION, started = NO_VERSION } = row
    if (isBelow(guard.version, applied)) return [SET_BACK]
    return isBelow(guard.version, started) ? [FORGET_START] : []
  }

  function nothingNewerCondition(): string {
    return values.ignoredStart ? `(${IS_NEWEST} OR ${IS_STILL_IGNORED})` : `(${IS_NEWEST})`
  }

  async function tryClaim(): Promise<boolean> {
    const mayOverwrite = values.checkedKey ? `${IS_SETTLED} OR #key = :checkedKey` : IS_SETTLED
    const condition = `${IS_FREE} AND ${nothingNewerCondition()} AND (${mayOverwrite})`
    return (await table.update(pk, CLAIM, { condition, values })) !== undefined
  }

  return {
    pk,
    check,

    async peek(): Promise<ClaimRefusal | undefined> {
      return rewind ? undefined : refusalOf(await table.get(pk))
    },

    /** Carries out the request's rewind, if it has one, once. False if someone holds the subject, or has just changed it. */
    async rewind(): Promise<boolean> {
      if (!rewind) return true
      const row: SubjectItem = (await table.get(pk)) ?? {}
      const update = `ADD #rewinds :rewinds SET ${['#format = :format', ...undoingOf(row)].join(', ')}`
      const condition = `${IS_FREE} AND ${IS_AS_READ} AND NOT contains(#rewinds, :rewind)`
      const read = { readApplied: row.applied ?? NO_VERSION, readStarted: row.started ?? NO_VERSION }
      const rewound = await table.update(pk, update, {
        condition,
        values: { ...values, ...read, rewind, rewinds: [rewind] },
      })
      const { rewinds } = rewound ?? (await table.get(pk)) ?? {}
      return Array.isArray(rewinds) && rewinds.includes(rewind)
    },

    async claim(): Promise<ClaimRefusal | undefined> {
      if (await tryClaim()) return undefined
      const row = await table.get(pk)
      // The write landed, its answer was lost, and the second try found the subject taken.
      if (row?.owner === owner) return undefined
      const refusal = await check(row)
      if (refusal) return refusal
      // The subject has been freed since the first try, or it has an unfinished start that need not be waited for.
      await recordLostFinish(row)
      values.checkedKey = row?.key
      const isOurs = (await tryClaim()) || (await table.get(pk))?.owner === owner
      return isOurs ? undefined : { refused: 'busy' }
    },

    /** `finish` as part of a transaction, which fails if someone else holds the subject or has raised its version. */
    commitAction() {
      const update = `${FINISH}, #started = :version, #format = :format ${RELEASE}, #key, #startedBy`
      const condition = `(${OWNED} OR ${IS_FREE}) AND ${nothingNewerCondition()}`
      return table.updateAction(pk, update, { condition, values })
    },

    async finish(): Promise<void> {
      await table.update(pk, `${FINISH} ${RELEASE}`, { condition: OWNED, values }, PERSISTENTLY)
    },

    async release(inDoubt: boolean): Promise<void> {
      await table.update(pk, inDoubt ? RELEASE : `${RESTORE} ${RELEASE}`, { condition: OWNED, values })
    },
  }
}
