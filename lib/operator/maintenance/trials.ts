/** After a deploy, one letter of a failure group is replayed as a trial. This says what its outcome shows. */

import { reasonOf } from '../../message/cause.ts'
import { MINUTE } from '../../settings.ts'
import { isKeptAsStale, type LetterRow } from '../../store/letter.ts'
import type { Run } from '../api/runs.ts'
import { outcomeOf } from '../query/filter.ts'

interface Tries {
  /** The trials that showed nothing, and settled no letter. */
  misses: number
  /** The trial is of the group's newest letters. After one that shows nothing, the next comes from the other end. */
  isOfNewest?: boolean
  /** The trials that were not sent, as a letter that needs force is not. Each moves the choice on by one letter. */
  unsent?: number
}

/** Where one failure group stands in one version. */
export type GroupState =
  | ({ is: 'untried'; notBefore?: number } & Tries)
  | Trial
  /** `runId` is the latest of its `runs`. */
  | { is: 'fixed'; runs: number; runId?: string }
  | { is: 'left' }

export interface Trial extends Tries {
  is: 'on-trial'
  id: string
  /** That of its replay. */
  generation: number
  runId: string
  /** How many letters it was chosen from. */
  choices: number
}

interface Evidence {
  version: string
  letter?: LetterRow
  runState?: Run['state']
  now: number
}

/** With waits that double, this outlasts the 15 minutes for which the old code can still be running. */
const MAX_MISSES = 6

export function stateAfter(trial: Trial, { version, letter: row, runState, now }: Evidence): GroupState {
  const { generation, misses, isOfNewest, choices } = trial
  const wasLeft = runState === 'finished' && row !== undefined && row.generation < generation
  const unsent = (trial.unsent ?? 0) + Number(wasLeft)
  const untried = { is: 'untried', misses, unsent, isOfNewest: !isOfNewest } as const
  const notBefore = now + (2 ** misses - 1) * MINUTE
  const missed: GroupState = misses + 1 < MAX_MISSES ? { ...untried, misses: misses + 1, notBefore } : { is: 'left' }
  if (!row || row.letter.edit) return missed
  if (row.generation < generation) {
    if (runState === 'running') return trial
    // A run asks the consumer about an invalid letter, and does not send one that it still refuses.
    const isStillInvalid = wasLeft && row.letter.status === 'open' && row.cause.class === 'invalid'
    if (isStillInvalid || runState === 'cancelled') return { is: 'left' }
    return wasLeft && unsent < choices ? { ...untried, isOfNewest } : missed
  }

  const ranNewCode = row.letter.history.some(
    (event) => event.generation === generation && event.consumerVersion === version,
  )
  switch (outcomeOf(row, generation, now)) {
    case 'resolved':
      return ranNewCode ? { is: 'fixed', runs: 0 } : untried
    case 'skipped':
      // If the policy or an operator has discarded it, further trials would only discard the rest.
      return row.letter.status === 'resolved' || isKeptAsStale(row) ? untried : { is: 'left' }
    case 'deadAgain':
      return ranNewCode ? { is: 'left' } : missed
    case 'waiting':
      // The newer version may be a letter of this very group.
      return row.cause.generation === generation && reasonOf(row.cause) === 'newer-version-pending' ? missed : trial
    default:
      return missed
  }
}
