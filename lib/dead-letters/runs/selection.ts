import { consumersNamed, type Deadline, type OperatorContext } from '../context.ts'
import { nextMatches } from '../query/search.ts'
import type { Selected } from './examine.ts'
import type { Order } from './stored-order.ts'

/** The letters that come after a position, oldest first, and where to go on if there may be more. */
export async function nextSelected(
  context: OperatorContext,
  { selection }: Order,
  from: { after?: string; expected: number },
  deadline: Deadline,
): Promise<{ candidates: Selected[]; goOnFrom?: string }> {
  if ('filter' in selection) return nextMatches(context, selection.filter, from, deadline)
  const rest = selection.named.filter(({ position }) => position > (from.after ?? ''))
  const candidates = rest.slice(0, from.expected)
  return { candidates, goOnFrom: rest.length > candidates.length ? candidates.at(-1)?.position : undefined }
}

/** Those whose DLQs may hold letters that the order selects. */
export function consumersToCollect(context: OperatorContext, { selection }: Order) {
  return 'filter' in selection && selection.filter.statuses.includes('open')
    ? consumersNamed(context, selection.filter.consumer)
    : []
}
