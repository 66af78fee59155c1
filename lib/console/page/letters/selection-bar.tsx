import { nounFor, type Run, type Where } from '../../../operator/protocol.ts'
import { ChangeButtons } from '../changes/change-buttons.tsx'
import { amountOf, type Target, theseLetters } from '../changes/target.ts'
import { count, plural, sum } from '../ui/format.ts'
import { useKept } from '../ui/hooks.ts'
import { isComplete } from '../ui/notices.tsx'
import { go, linkTo, type Query, runLink } from '../ui/router.ts'
import { NOTHING, targetOf } from './selection.ts'
import { isSurelyEmpty, type Listing } from './use-listing.ts'

interface Props {
  where: Where
  query: Query
  listing: Listing
  selectable: boolean
}

export function SelectionBar({ where, query, listing, selectable }: Props) {
  const { page, counted, selected, select } = listing
  const [patch, edit] = useKept<string>(`patch ${JSON.stringify(where)}`)
  const letters = page.value?.flatMap(({ letters }) => letters) ?? []
  const all = allOf(where, query, listing)
  const target = targetOf(selected, all, page.value?.[0]?.asOf)
  const hasAll = selected.all ? selected.ids.length === 0 : all?.exact && target?.count === all.count
  const { status = '' } = where
  const failed = page.error ?? counted.error
  const total = all ? amountOf({ ...all, status }) : failed ? 'Not counted' : 'Counting…'
  const { subject, contains } = where
  const about = subject ? { subject } : contains ? { contains } : undefined
  const newer = (counted.current && counted.value?.newer) || 0

  function renew() {
    if (query.next) go(linkTo('/letters', { ...query, next: undefined }))
    listing.renew()
  }
  function done(run: Run) {
    select(NOTHING)
    if (run.left === 0) edit(undefined)
    go(runLink(run.runId))
  }
  return (
    <header class="selection row">
      <b role="status">{target ? `${amountOf({ ...target, status })} selected` : total}</b>
      {all && !listing.settled && <span class="muted">still counting</span>}
      <button type="button" class={newer > 0 ? 'chip' : 'quiet'} title={failed?.message} onClick={renew}>
        {newer > 0 ? `Show ${plural(newer, `new ${nounFor(status)}`)}` : 'Refresh'}
      </button>
      {selectable && !!all?.count && !hasAll && (
        <button
          type="button"
          class="quiet"
          onClick={() => select(all.selection.ids ? { all: false, ids: all.selection.ids } : { all: true, ids: [] })}
        >
          Select all {all.exact && `${count(all.count)} `}that match
        </button>
      )}
      {(selected.all || target) && (
        <button type="button" class="quiet" onClick={() => select(NOTHING)}>
          Clear selection
        </button>
      )}
      {selectable && (
        <div class="row push">
          <ChangeButtons
            target={target?.count ? { ...target, about } : undefined}
            status={status}
            patching={{ sample: letters.find(({ id }) => selected.ids.includes(id) !== selected.all), patch, edit }}
            done={done}
          />
        </div>
      )}
    </header>
  )
}

/** All that match, if that is known now. */
function allOf(where: Where, query: Query, listing: Listing): Target | undefined {
  const { page, counted, settled } = listing
  const last = page.current ? page.value?.at(-1) : undefined
  if (!last) return undefined
  if (!query.next && !last.next) {
    const ids = page.value?.flatMap(({ letters }) => letters.map(({ id }) => id)) ?? []
    if (ids.length === 0 && !where.contains && !isSurelyEmpty(listing)) return undefined
    return { ...theseLetters(ids, last.asOf), exact: isComplete(last.intake) }
  }
  if (where.contains) {
    const found = sum(page.value?.map(({ letters }) => letters.length) ?? [])
    return { count: found, exact: false, selection: { where, asOf: last.asOf } }
  }
  if (!counted.current || !counted.value) return undefined
  // `asOf` leaves out what dies after the count, so that no more is changed than the operator was shown.
  const { count, exact, asOf } = counted.value
  return { count, exact: exact && settled, selection: { where, asOf } }
}
