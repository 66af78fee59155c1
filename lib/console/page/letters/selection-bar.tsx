import type { CountAnswer, LetterSummary, Where } from '../../../dead-letters/protocol.ts'
import { ChangeButtons } from '../changes/change-buttons.tsx'
import { amountOf, type Target, theseLetters } from '../changes/target.ts'
import type { Loaded } from '../data/use-loaded.ts'
import { count } from '../ui/format.ts'
import { go, runLink } from '../ui/router.ts'
import { useKept } from '../ui/use-kept.ts'

/** Some ids, or all that matched when they were selected. */
export type Picked = string[] | Target

interface Props {
  where: Where
  matching: Loaded<CountAnswer>
  /** Suggests the field that a patch should start with. */
  sample: LetterSummary | undefined
  picked: Picked | undefined
  pick(picked: Picked): void
  refresh(): void
}

export function SelectionBar({ where, matching, sample, picked, pick, refresh }: Props) {
  const [patch, edit] = useKept<string>(`patch ${JSON.stringify(where)}`)
  const counted = matching.value
  // `asOf` leaves out what dies after the count, so that no more is changed than the operator was shown.
  const all: Target | undefined = counted && {
    count: counted.count,
    exact: counted.exact,
    selection: { where, asOf: counted.asOf },
  }
  const pickedAll = !!picked && !Array.isArray(picked)
  const target = Array.isArray(picked) ? (picked.length > 0 ? theseLetters(picked) : undefined) : picked
  const total = all ? amountOf(all) : matching.error ? 'Not counted' : 'Counting…'
  return (
    <header class="selection row">
      <b role="status">{target ? `${amountOf(target)} selected` : total}</b>
      <button type="button" class="quiet" title={matching.error?.message} onClick={refresh}>
        Refresh
      </button>
      {picked && !!all?.count && (
        <button type="button" class="quiet" onClick={() => pick(pickedAll ? [] : all)}>
          {pickedAll ? 'Clear selection' : `Select all ${all.exact ? `${count(all.count)} ` : ''}that match`}
        </button>
      )}
      {picked && all?.count !== 0 && (
        <div class="row push">
          <ChangeButtons
            target={target}
            status={where.status ?? ''}
            patching={{ sample, patch, edit }}
            done={(run) => go(runLink(run.runId))}
          />
        </div>
      )}
    </header>
  )
}
