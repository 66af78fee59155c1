import { isKeptAsStale, type LetterRow, withEvent, withReplay } from '../../store/letter.ts'
import { type LetterEvent, retryOf } from '../../store/message-row.ts'
import { type ListedRow, type MessageStatus, statusOf } from '../../store/waiting.ts'
import type { Run } from '../api/runs.ts'
import { mayHaveRun } from '../query/describe.ts'
import type { RunSpec } from './spec.ts'
import type { Staged } from './state.ts'

/** Who did it, when, why, and in which run. */
export type Signed = Pick<LetterEvent, 'at' | 'by' | 'principal' | 'reason' | 'runId'>

interface RunAction {
  /** The statuses that it applies to. The first is the one that `where` and `all` mean. */
  statuses: [MessageStatus, ...MessageStatus[]]
  /** It also applies to a discarded letter that the consumer kept as stale, if the selection asks for it. */
  takesStale?: true
  /** For a summary, as in "Sent 3 letters". */
  done: string
  /**
   * What it makes of a letter. It must record `signed` in the history, by which a run knows its own work after a crash.
   * For a message that is no letter, see `steer.ts`.
   */
  change?(row: LetterRow, signed: Signed, spec: RunSpec, staged: Staged): LetterRow
}

export const RUN_ACTIONS: Record<Run['action'], RunAction> = {
  replay: {
    statuses: ['open'],
    takesStale: true,
    done: 'Sent',
    change(row, signed, spec, { edit, undoes }) {
      const { force, rewind, patch } = spec
      const restart = restarts(spec, row) || undefined
      const fix = edit && (patch ? 'patch' : 'body')
      const bytes = edit?.bytes ?? row.letter.bytes
      return withReplay(row, { ...signed, fix, edit: edit?.name, force, rewind, restart }, { bytes, undoes })
    },
  },
  discard: {
    statuses: ['open', 'replaying', 'retrying', 'blocked'],
    takesStale: true,
    done: 'Discarded',
    change: (row, signed) => withEvent(row, { event: 'discarded', ...signed }),
  },
  restore: {
    statuses: ['discarded'],
    done: 'Restored',
    change: (row, signed) => withEvent(row, { event: 'restored', ...signed }),
  },
  retry: { statuses: ['retrying'], done: 'Retried' },
  'give-up': { statuses: ['retrying'], done: 'Gave up on' },
}

/** Whether the replay knowingly starts a handler that is not repeatable again. Naming the letter allows that, as force does. */
export function restarts({ force, selection }: RunSpec, row: LetterRow): boolean {
  return mayHaveRun(row) && (force === true || 'named' in selection)
}

export function appliesTo({ action, rewind, inPlace }: RunSpec, row: ListedRow): boolean {
  const status = statusOf(row)
  if (inPlace) return status === 'blocked'
  // A message that has ended without being a letter has no body to act on.
  if (row.erased || row.letter.movedTo || (row.standIn && !retryOf(row))) return false
  if (RUN_ACTIONS[action].takesStale && isKeptAsStale(row)) return true
  return RUN_ACTIONS[action].statuses.includes(status) || (rewind === true && status === 'discarded')
}
