import type { Where } from '../../../dead-letters/protocol.ts'
import { operate } from '../data/api.ts'
import { useLoaded } from '../data/use-loaded.ts'
import { plural } from '../ui/format.ts'
import { linkTo, type Query } from '../ui/router.ts'
import { Empty } from '../ui/states.tsx'
import { isSurelyEmpty, type Listing } from './use-listing.ts'

/** An empty list. What was searched for may well be there under another status, so that is looked up too. */
export function NoMatch({ where, filters, listing }: { where: Where; filters: Query; listing: Listing }) {
  const others = useLoaded(
    ['other statuses', where],
    (signal) => operate({ action: 'count', where: { ...where, status: 'any' } }, signal),
    { enabled: where.status !== 'any' },
  )
  const found = Object.entries((others.current && others.value?.byStatus) || {}).filter(
    ([status, amount]) => status !== where.status && amount > 0,
  )
  const links = found.map(([status, amount]) => (
    <a key={status} href={linkTo('/letters', { ...filters, status })}>
      {plural(amount, `${status} letter`)} {amount === 1 ? 'matches' : 'match'}
    </a>
  ))
  if (!isSurelyEmpty(listing)) return <Empty title="None found so far">{links}</Empty>
  return <Empty title={`No ${where.status === 'any' ? '' : `${where.status} `}letters match`}>{links}</Empty>
}
