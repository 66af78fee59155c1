import type { Outcome } from './play.ts'

/** The findings of the last line. */
const COUNTED = ['lost', 'repeated', 'healthy_dead', 'stale_applied', 'stuck']

/** Any of these fails a run too. */
const ALSO_CHECKED = [
  'step_repeated',
  'wrong_step',
  'sent_uncommitted',
  'wrong_event_id',
  'wrongly_shared',
  'early',
  'too_many_attempts',
  'attempt_spent',
  'overran',
  'altered',
  'out_of_order',
  'wrong_letter',
  'wrong_fallback',
  'held_back',
  'wrongly_parked',
  'not_parked',
  'not_erased',
  'sent_twice',
  'disobeyed',
  'misreported',
  'refused',
  'threw',
]

/** What happens where a promise ends. docs/reference/guarantees.md gives the condition for each. */
const EXCUSED = [
  'repeated_in_gap',
  'repeated_without_ledger',
  'repeated_by_operator',
  'repeated_outside_tx',
  'step_in_gap',
  'step_redone',
  'step_after_finish',
  'step_forgotten',
  'event_in_gap',
  'stale_after_discard',
  'reordered_at_queue_limit',
  'early_as_duplicate',
  'attempt_on_stranded_mark',
  'dead_in_doubt',
  'dead_by_crashes',
  'dead_on_stranded_mark',
  'dead_behind_newer',
  'dead_past_key_memory',
  'dead_at_queue_limit',
  'dead_by_scheduler',
]

/** Statuses and actions that a clean run means little without. */
const PLAYED = [
  'scheduled',
  'parked',
  'deferred',
  'step',
  'outbox',
  'shared',
  'spoiled',
  'blocked',
  'dead',
  'ignored',
  'replay',
  'after-deploy',
  'rewind',
  'discard',
  'retry',
  'give-up',
  'erase',
  'pause',
  'tick',
  'batch-kept',
  'watched',
]

const MAX_SHOWN = 3

export function failureLines({ seed, findings }: Outcome): string[] {
  if (findings.length === 0) return []
  return [
    ...findings.slice(0, MAX_SHOWN).map(({ kind, detail }) => `seed ${seed}: ${kind}: ${detail}`),
    `  npm run simulate -- --seeds 1 --from ${seed} --trace`,
  ]
}

export function summaryLines(outcomes: Outcome[]): string[] {
  const sum = (count: (outcome: Outcome) => number) => outcomes.reduce((total, each) => total + count(each), 0)
  const line = (names: string[], count: (outcome: Outcome, name: string) => number | undefined) =>
    names.map((name) => `${name}=${sum((outcome) => count(outcome, name) ?? 0)}`).join(' ')
  const found = ({ findings }: Outcome, name: string) => findings.filter(({ kind }) => kind === name).length

  const kinds = [...new Set(outcomes.flatMap(({ faults }) => Object.keys(faults)))].sort()
  const faults = sum((outcome) => Object.values(outcome.faults).reduce((total, count) => total + count, 0))
  return [
    `faults: ${line(kinds, (outcome, name) => outcome.faults[name])}`,
    `played: ${line(PLAYED, (outcome, name) => outcome.played[name])}`,
    `also checked: ${line(ALSO_CHECKED, found)}`,
    `counted apart: ${line(EXCUSED, (outcome, name) => outcome.excused[name])}`,
    `seeds=${outcomes.length} messages=${sum(({ messages }) => messages)} faults=${faults} ${line(COUNTED, found)}`,
  ]
}
