import { type LetterRow, withEvent, withReplay } from '../../store/letter.ts'
import type { LetterEvent } from '../../store/message-row.ts'
import type { MessageStatus } from '../../store/waiting.ts'
import type { Run } from '../api/runs.ts'
import type { RunSpec } from './spec.ts'
import type { Staged } from './stored-run.ts'

/** Who did it, when, why, and in which run. */
export type Signed = Pick<LetterEvent, 'at' | 'by' | 'principal' | 'reason' | 'runId'>

interface RunAction {
  /** The statuses that it applies to. The first is the one that `where` and `all` mean. */
  statuses: [MessageStatus, ...MessageStatus[]]
  /** For a summary, as in "Sent 3 letters". */
  done: string
  /** What it makes of a row. It must record `signed` in the history, by which a run knows its own work after a crash. */
  change(row: LetterRow, signed: Signed, spec: RunSpec, staged: Staged): LetterRow
}

export const RUN_ACTIONS: Record<Run['action'], RunAction> = {
  replay: {
    statuses: ['open'],
    done: 'Sent',
    change(row, signed, { force, rewind, patch }, { edit }) {
      const fix = edit && (patch ? 'patch' : 'body')
      const bytes = edit?.bytes ?? row.letter.bytes
      return withReplay(row, { ...signed, fix, edit: edit?.name, force, rewind }, { bytes })
    },
  },
  discard: {
    statuses: ['open', 'replaying'],
    done: 'Discarded',
    change: (row, signed) => withEvent(row, { event: 'discarded', ...signed }),
  },
  restore: {
    statuses: ['discarded'],
    done: 'Restored',
    change: (row, signed) => withEvent(row, { event: 'restored', ...signed }),
  },
}

export function appliesTo({ action, rewind }: RunSpec, { letter: { status, movedTo } }: LetterRow): boolean {
  if (movedTo) return false
  // A letter that a wrong version made stale is kept as discarded.
  return RUN_ACTIONS[action].statuses.includes(status) || (rewind === true && status === 'discarded')
}
