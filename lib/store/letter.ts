import { type Cause, reasonOf } from '../message/cause.ts'
import { type Message, sizeOf } from '../message/message.ts'
import { excerpt } from '../message/text.ts'
import { groupOf } from './letter-group.ts'
import type { Letter, LetterEvent, LetterStatus, MessageRow, Standing } from './message-row.ts'

export type LetterRow = MessageRow & { letter: Letter; cause: Cause }

const MAX_EVENTS = 100
/** Stored in letters' histories, and looked for there. */
const KEPT_AS_STALE = 'Its version is stale'

const STATUS_AFTER: Record<LetterEvent['event'], LetterStatus> = {
  died: 'open',
  replayed: 'replaying',
  resolved: 'resolved',
  discarded: 'discarded',
  restored: 'open',
  reopened: 'open',
  erased: 'discarded',
}

export function isLetter(row: MessageRow | undefined): row is LetterRow {
  return row?.letter !== undefined && row.cause !== undefined
}

export function isReplaying(row: MessageRow, generation: number): row is LetterRow {
  return isLetter(row) && row.letter.status === 'replaying' && row.generation === generation
}

export function standingOf({ status, group, deaths }: Letter): Standing {
  return { status, group: group.id, deaths }
}

export function isCounted({ status, group, deaths, counted }: Letter): boolean {
  return counted?.status === status && counted.group === group.id && counted.deaths === deaths
}

/** Every change of status goes through here, so that none is missing from the history. */
export function withEvent(
  row: LetterRow,
  event: Omit<LetterEvent, 'generation'>,
  changes?: Partial<Letter>,
): LetterRow {
  const status = STATUS_AFTER[event.event]
  const history = [...row.letter.history, { ...event, generation: row.generation }]
  if (history.length > MAX_EVENTS) history.splice(1, 1)
  const openedAt = status === 'open' ? event.at : row.letter.openedAt
  return { ...row, letter: { ...row.letter, status, openedAt, history, ...changes } }
}

/** Starts a new generation, in which the message has no attempts and no verdict. */
export function withReplay(
  row: LetterRow,
  event: Omit<LetterEvent, 'event' | 'generation'>,
  changes?: Partial<Letter>,
) {
  const { edit = row.letter.edit, force, rewind } = event
  const afresh = { failures: {}, mark: undefined, verdict: undefined, deferredAt: undefined }
  const next = { ...row, generation: row.generation + 1, ...afresh }
  const unchecked = { undoes: undefined, stepsId: undefined }
  return withEvent(next, { event: 'replayed', ...event, edit }, { edit, force, rewind, ...unchecked, ...changes })
}

/** Replayed to a watched queue, and not seen since. It is stored as `resolved`, and shown as `sent`. */
export function isSent({ status, history }: Letter): boolean {
  return status === 'resolved' && history.findLast(({ event }) => event === 'resolved')?.outcome === 'sent'
}

/** Since when it has been open or replaying, in its present group. A replay that dies the same way changes nothing. */
export function unsettledSince({ history, openedAt }: Letter): number {
  const events = history.filter(({ event }) => event !== 'replayed' && event !== 'reopened')
  const last = events.at(-1)
  const isOther = (each: LetterEvent) =>
    each.event !== 'died' || each.class !== last?.class || each.reason !== last?.reason
  return events[events.findLastIndex(isOther) + 1]?.at ?? openedAt
}

/** The consumer discarded it because of its version, and no operator has acted on it since. */
export function isKeptAsStale({ letter, cause, erased }: LetterRow): boolean {
  const last = letter.history.at(-1)
  return reasonOf(cause) === 'stale-version' && !erased && last?.event === 'discarded' && last.runId === undefined
}

/** Whether a run has changed the letter after this time. What its consumer does by itself does not count. */
export function wasActedOnSince({ history }: Letter, time: number | undefined): boolean {
  return time !== undefined && history.some(({ runId, at }) => runId !== undefined && at > time)
}

export function wasEverKeptAsStale({ history }: Letter): boolean {
  return history.some(({ event, reason }) => event === 'discarded' && reason === KEPT_AS_STALE)
}

export function withDeath(row: LetterRow, at: number, messageId?: string): LetterRow {
  const { cause, letter } = row
  const group = groupOf(row.consumer, cause)
  const consumerVersion = cause.consumerVersion && excerpt(cause.consumerVersion, 100)
  // An operator who discards a letter while its replay runs does not want it back.
  const status = letter.status === 'discarded' ? 'discarded' : 'open'
  const operator = row.verdict?.action === 'dead-letter' ? row.verdict.operator : undefined
  const event = { event: 'died', at, class: cause.class, reason: group.error, consumerVersion, ...operator } as const
  return withEvent(row, { ...event, messageId }, { status, group, deaths: letter.deaths + 1, diedAt: at })
}

/** Brings the letter, if there is one, in line with a verdict that has just been reached. */
export function followVerdict(row: MessageRow, at: number): MessageRow {
  if (!isLetter(row) || row.letter.status === 'resolved') return row
  const { letter, verdict, generation } = row
  const hasHad = (name: LetterEvent['event']) =>
    letter.history.some((past) => past.event === name && past.generation === generation)
  switch (verdict?.action) {
    case 'finish':
      return withEvent(row, {
        event: 'resolved',
        at,
        outcome: verdict.status,
        consumerVersion: verdict.consumerVersion,
      })
    case 'dead-letter':
      return hasHad('died') ? row : withDeath(row, at)
    case 'discard': {
      const reason = verdict.keep ? KEPT_AS_STALE : "The consumer's policy"
      return hasHad('discarded') ? row : withEvent(row, { event: 'discarded', at, reason, ...verdict.operator })
    }
    default:
      return row
  }
}

/** For sending a letter's replay. One that has moved from a standard queue has no group, so it is one of its own. */
export function fifoFields({ id, generation, letter: { groupId } }: LetterRow, fifo: boolean) {
  return fifo ? { groupId: groupId ?? id, deduplicationId: `${id}-replay-${generation}` } : { groupId }
}

/** The row of a dead message, once that message is in the archive. */
export function withLetter(row: MessageRow, message: Message, now: number): MessageRow {
  const { cause } = row
  if (!cause) throw new Error(`Message ${row.id} cannot become a letter before its cause is recorded.`)
  const { sentAt, groupId, sequence } = message
  const letter: Letter = {
    status: 'open',
    group: groupOf(row.consumer, cause),
    deaths: 0,
    firstDiedAt: cause.at,
    diedAt: cause.at,
    openedAt: cause.at,
    sentAt,
    groupId,
    sequence,
    bytes: sizeOf(message),
    edit: row.fix?.edits.at(-1),
    history: [],
  }
  // Another copy of the message may have finished since this one died.
  return followVerdict(withDeath({ ...row, cause, letter }, cause.at), now)
}

/** A later failure does not settle it: the handler's first start is in doubt until the letter is resolved. */
export function mayHaveRun({ cause, letter }: LetterRow): boolean {
  return cause.why === 'not-repeatable' || letter.history.some(({ restart }) => restart)
}

/** Whether a deploy of this version may have fixed the letter, and no operator has had a hand in what it is. */
export function mayBeFixedBy(version: string, row: LetterRow): boolean {
  const { letter, cause } = row
  const needsDecision = cause.class === 'rejected' || cause.class === 'conflict'
  const rulesOut = ({ event, runId, consumerVersion }: LetterEvent) =>
    event === 'restored' || (event === 'died' && (runId !== undefined || consumerVersion === version))
  const isOperators = letter.edit !== undefined || cause.why === 'given-up'
  return !mayHaveRun(row) && !needsDecision && !isOperators && !letter.history.some(rulesOut)
}
