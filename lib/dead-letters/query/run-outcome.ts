import type { LetterRow } from '../../store/letter.ts'
import type { Receipt, RunOutcome } from '../api/runs.ts'

/** What became of one replay of a letter. It comes from the history, since the letter may have been replayed again. */
export function outcomeOf(row: LetterRow, generation: number, now: number): keyof Receipt {
  const events = row.letter.history.filter((event) => event.generation === generation)
  const resolved = events.find(({ event }) => event === 'resolved')
  if (resolved?.outcome === 'sent') return events.some(({ event }) => event === 'died') ? 'deadAgain' : 'sent'
  if (resolved) return resolved.outcome === 'done' ? 'resolved' : 'skipped'
  const ending = events.find(({ event }) => event === 'died' || event === 'discarded' || event === 'reopened')?.event
  if (ending === 'discarded') return row.generation === generation && isInHandler(row, now) ? 'waiting' : 'skipped'
  if (ending === 'reopened' && !events.some(({ event }) => event === 'died')) return 'lost'
  return ending || row.generation > generation ? 'deadAgain' : 'waiting'
}

/** A discard cannot call back a handler that has started. */
export function isInHandler({ mark }: Pick<LetterRow, 'mark'>, now: number): boolean {
  return mark !== undefined && mark.until > now
}

/** Nothing, if the run never touched the letter. */
export function outcomeIn(runId: string, row: LetterRow, now: number): RunOutcome | undefined {
  const last = row.letter.history.findLast((event) => event.runId === runId)
  if (!last) return undefined
  // A run opens again what it could not confirm as sent.
  if (last.event === 'reopened') return 'notTaken'
  return last.event === 'replayed' ? outcomeOf(row, last.generation, now) : 'taken'
}
