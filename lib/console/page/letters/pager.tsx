import { go, linkTo, type Query } from '../ui/router.ts'

/** A cursor only leads onwards, so the way back is kept in the browser's history. A shared link has none. */
export function Pager({ query, next }: { query: Query; next: string | undefined }) {
  const trail: (string | undefined)[] = history.state?.trail ?? []
  if (!query.next && !next) return null
  function turn(next: string | undefined, trail: unknown[]) {
    go(linkTo('/letters', { ...query, next }), { trail })
    scrollTo(0, 0)
  }
  return (
    <footer class="row">
      <button type="button" class="push" disabled={!query.next} onClick={() => turn(trail.at(-1), trail.slice(0, -1))}>
        {query.next && trail.length === 0 ? 'First page' : 'Previous'}
      </button>
      <button type="button" disabled={!next} onClick={() => turn(next, [...trail, query.next])}>
        Next
      </button>
    </footer>
  )
}
