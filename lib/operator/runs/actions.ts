/** What each kind of run does. The engine asks this table, and knows no action by name. */

import { deleteArchived } from '../../store/archive.ts'
import { isKeptAsStale, isLetter, type LetterRow, mayBeFixedBy, wasActedOnSince } from '../../store/letter.ts'
import { type MessageRow, retryOf } from '../../store/message-row.ts'
import {
  discardLetter,
  moveLetterIn,
  moveLetterOut,
  type Replay,
  replayLetter,
  restoreLetter,
  type Taking,
} from '../../store/transitions/letters.ts'
import { recordFix } from '../../store/transitions/waiting.ts'
import { type ListedRow, type MessageStatus, statusOf } from '../../store/waiting.ts'
import { isIn } from '../../store/where.ts'
import type { Run } from '../api/runs.ts'
import type { OperatorContext } from '../context.ts'
import { type Acted, retryNow, stopRetrying } from '../retries/on-request.ts'
import { noteRow } from '../table/indexes.ts'
import type { RunSpec } from './spec.ts'
import type { Staged } from './state.ts'
import { strandsEvents } from './unsent.ts'

/** A run, as far as an action needs it. */
export interface Acting {
  context: OperatorContext
  runId: string
  spec: RunSpec
  /** When the run began. */
  askedAt: number
}

interface RunAction {
  /** The statuses that it applies to. The first is the one that `where` and `all` mean. */
  statuses: [MessageStatus, ...MessageStatus[]]
  /** It also applies to a discarded letter that the consumer kept as stale, if the selection asks for it. */
  takesStale?: true
  /** For a summary, as in "Sent 3 letters". */
  done: string
  noun: 'letter' | 'message'
  /** It reads each message, and may ask the consumer about it. */
  checks?: true
  /** It sends each letter that it takes, as fast as the consumer succeeds, and follows the outcome. */
  sends?: true
  /** It keeps a message from running, although a handler that has started may still finish. */
  stops?: true
  /** Takes a letter, and gives its row. Like the next, it is called again after a crash. */
  onLetter?(run: Acting, seen: LetterRow, staged: Staged): Promise<MessageRow>
  /** Acts on a message that is no letter. */
  onWaiting?(run: Acting, seen: MessageRow, staged: Staged): Promise<Acted>
}

const RUN_ACTIONS: Record<Run['action'] | 'fix', RunAction> = {
  replay: {
    statuses: ['open'],
    takesStale: true,
    done: 'Sent',
    noun: 'letter',
    checks: true,
    sends: true,
    onLetter: replay,
  },
  fix: { statuses: ['blocked'], done: 'Fixed', noun: 'message', checks: true, onWaiting: fixBlocked },
  discard: {
    statuses: ['open', 'replaying', 'retrying', 'blocked'],
    takesStale: true,
    done: 'Discarded',
    noun: 'letter',
    stops: true,
    onLetter: (run, seen, staged) => discardLetter(run.context, seen, takingOf(run, staged)),
    onWaiting: (run, seen) => stopRetrying(run.context, seen, 'discard', askedBy(run)),
  },
  restore: {
    statuses: ['discarded'],
    done: 'Restored',
    noun: 'letter',
    onLetter: (run, seen, staged) => restoreLetter(run.context, seen, takingOf(run, staged)),
  },
  retry: {
    statuses: ['retrying'],
    done: 'Retried',
    noun: 'message',
    onWaiting: (run, seen) => retryNow(run.context, seen, askedBy(run)),
  },
  'give-up': {
    statuses: ['retrying'],
    done: 'Gave up on',
    noun: 'message',
    stops: true,
    onWaiting: (run, seen) => stopRetrying(run.context, seen, 'give-up', askedBy(run)),
  },
}

/** A replay of blocked messages is requested and stored as a replay, but only fixes them. */
export function actionOf({ action, inPlace }: Pick<RunSpec, 'action' | 'inPlace'>): RunAction {
  return RUN_ACTIONS[inPlace ? 'fix' : action]
}

export function appliesTo(spec: RunSpec, row: ListedRow): boolean {
  const { statuses, takesStale } = actionOf(spec)
  const status = statusOf(row)
  // A message that has ended without being a letter has no body to act on.
  if (row.erased || row.letter.movedTo || (row.standIn && !retryOf(row))) return false
  if (spec.afterDeploy && !mayBeFixedBy(spec.afterDeploy, row)) return false
  if (takesStale && isKeptAsStale(row)) return true
  return statuses.includes(status) || (spec.rewind === true && status === 'discarded')
}

/** Whether a replay may start a handler that is not repeatable again. Naming the letter allows that, as force does. */
export function mayRestart({ force, selection }: RunSpec): boolean {
  return force === true || 'named' in selection
}

/** For a letter that moves, it gives the row under the new consumer. */
async function replay(run: Acting, seen: LetterRow, staged: Staged): Promise<MessageRow> {
  const { context, runId, askedAt, spec } = run
  const { to, force, rewind, redo, patch } = spec
  const { edit, undoes, stepsId } = staged
  const taking = takingOf(run, staged)
  const how: Replay = {
    fix: edit && (patch ? 'patch' : 'body'),
    edit,
    force,
    rewind,
    undoes,
    stepsId,
    redo: redo && { steps: redo, run: `${runId}@${askedAt}` },
    mayRestart: mayRestart(spec),
  }
  if (!to || to === seen.consumer) return replayLetter(context, seen, taking, how)
  const old = await moveLetterOut(context, seen, taking, to)
  if (!isLetter(old) || !old.letter.movedTo || old.letter.history.at(-1)?.runId !== runId) return old
  noteRow(context, old)
  return moveLetterIn(context, old, to, taking, how)
}

/** A blocked message is not sent, since it must keep its place. Its row is given the fix, which then runs in its turn. */
async function fixBlocked({ context, runId, spec }: Acting, seen: MessageRow, { edit }: Staged): Promise<Acted> {
  const row = await recordFix(context, seen, runId, { edit, force: spec.force })
  // The fix was archived first. If the message has been cleaned up since, nothing else would delete that.
  if (row.erased || !(row.archived || isIn(row, 'letter', 'dying'))) await deleteArchived(context, row)
  return { taken: row.fix?.runIds.includes(runId) === true }
}

function askedBy({ runId, spec: { by, principal, reason, force }, askedAt }: Acting) {
  return { operator: { by, principal, reason, runId, force }, askedAt }
}

function takingOf(run: Acting, { generation }: Staged): Taking {
  const signed = { at: run.context.host.now(), ...askedBy(run).operator }
  const { spec } = run
  const isWanted = (row: LetterRow) =>
    appliesTo(spec, row) && !strandsEvents(spec, row) && !wasActedOnSince(row.letter, spec.shownAt)
  return { signed, generation, isWanted }
}
