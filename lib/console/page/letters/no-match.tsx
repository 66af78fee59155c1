import type { Where } from '../../../operator/protocol.ts'
import { operate } from '../data/api.ts'
import { useLoaded } from '../data/use-loaded.ts'
import { nounFor, plural } from '../ui/format.ts'
import { linkTo, type Query } from '../ui/router.ts'
import { Empty } from '../ui/states.tsx'
import { isSurelyEmpty, type Listing } from './use-listing.ts'

// `any` is any letter, so the messages that have not died are counted apart.
const STATUSES = ['any', 'retrying', 'blocked'] as const

/** An empty list. What was searched for may well be there under another status, so that is looked up too. */
export function NoMatch({ where, filters, listing }: { where: Where; filters: Query; listing: Listing }) {
  const statuses = STATUSES.filter((status) => status !== where.status && (status === 'any' || !where.run))
  const others = useLoaded(['other statuses', where], (signal) =>
    Promise.all(statuses.map((status) => operate({ action: 'count', where: { ...where, status } }, signal))),
  )
  const links = (others.current ? (others.value ?? []) : [])
    .flatMap(({ byStatus }) => Object.entries(byStatus))
    .filter(([status, amount]) => status !== where.status && amount > 0)
    .map(([status, amount]) => (
      <a key={status} href={linkTo('/letters', { ...filters, status })}>
        {plural(amount, `${status} ${nounFor(status)}`)} {amount === 1 ? 'matches' : 'match'}
      </a>
    ))
  const what = where.status === 'any' ? 'letters' : `${where.status} ${nounFor(where.status)}s`
  return <Empty title={isSurelyEmpty(listing) ? `No ${what} match` : 'None found so far'}>{links}</Empty>
}
