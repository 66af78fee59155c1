import { type Target, theseLetters } from '../changes/target.ts'

/** With `all`, everything that matches but these ids. Otherwise only these ids. */
export interface Selected {
  all: boolean
  ids: string[]
  /** An id that was unticked may no longer match, so subtracting it may make the count too low. */
  uncertain?: true
}

export const NOTHING: Selected = { all: false, ids: [] }

/** After some letters have left the list. One that was unticked stays so, since it might come back. */
export function withoutGone(selected: Selected, isGone: (id: string) => boolean): Selected {
  if (!selected.ids.some(isGone)) return selected
  return selected.all ? { ...selected, uncertain: true } : { all: false, ids: selected.ids.filter((id) => !isGone(id)) }
}

/** What a change would apply to. `matching` is all that match, if that is known. */
export function targetOf({ all, ids, uncertain }: Selected, matching: Target | undefined, asOf?: string) {
  if (!all) return ids.length > 0 ? theseLetters(ids, asOf) : undefined
  if (!matching || ids.length === 0) return matching
  const { selection, count, exact } = matching
  const kept = selection.ids?.filter((id) => !ids.includes(id))
  if (kept) return theseLetters(kept, asOf)
  const where = { ...selection.where, except: ids }
  return { selection: { ...selection, where }, count: count - ids.length, exact: exact && !uncertain }
}
