/** The hourly sweep's part in erasing. */

import { DAY } from '../../settings.ts'
import { chunks } from '../chunks.ts'
import type { Deadline, OperatorContext } from '../context.ts'
import { cleanUp, markAllErased, unfinishedErasures } from '../erase/clean-up.ts'
import { expireRuns, hasUnfinishedRuns } from '../erase/runs.ts'
import type { Filter } from '../query/filter.ts'
import { search } from '../query/search.ts'
import { readLetters } from '../table/rows.ts'

const LETTERS_AT_ONCE = 1000

/** Finishes earlier erasures, then erases what is older than `archiveRetention`. False if time ran out first. */
export async function eraseWhatIsDue(context: OperatorContext, deadline: Deadline): Promise<boolean> {
  for await (const rows of unfinishedErasures(context)) {
    if (deadline()) return false
    await cleanUp(context, rows, deadline)
  }
  if (await hasUnfinishedRuns(context)) await cleanUp(context, [], deadline)
  const { retentionDays } = context.settings
  if (!retentionDays) return true

  const until = context.host.now() - Number(retentionDays) * DAY
  // A parked or blocked message is no letter, so its only copy is safe. A letter that is being replayed waits its turn.
  const filter: Filter = { statuses: ['open', 'resolved', 'discarded'], until, erasable: true }
  const erasure = { expired: true, reason: `archiveRetention: ${retentionDays} days`, searchedFor: [] } as const
  for await (const keys of chunks(search(context, filter, { expected: LETTERS_AT_ONCE }), LETTERS_AT_ONCE)) {
    if (deadline()) return false
    const old = (await readLetters(context, keys)).filter(({ letter }) => letter.firstDiedAt < until)
    if (old.length === 0) continue
    await cleanUp(context, await markAllErased(context, old, erasure), deadline)
  }
  await expireRuns(context, until)
  return true
}
