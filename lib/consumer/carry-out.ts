import { fileLetter } from '../store/filing.ts'
import type { Arrival } from './arrival.ts'
import { deadLetter } from './dead-letter.ts'
import type { Invocation } from './invocation.ts'
import { isWithdrawn } from './next-step.ts'
import type { Outcome } from './outcome.ts'
import { schedule } from './schedule.ts'

/** Acts on the verdict in the message's row. Doing so twice is safe. */
export async function carryOut(invocation: Invocation, arrival: Arrival): Promise<Outcome> {
  const { row } = arrival
  if (row && row.verdict?.action !== 'discard' && isWithdrawn(row, arrival.generation)) {
    return { status: 'duplicate', reason: 'Its letter has since been replayed or discarded' }
  }
  if (!row?.verdict) throw new Error('There is no verdict to carry out.')
  switch (row.verdict.action) {
    case 'finish':
      return { status: 'duplicate' }
    case 'discard':
      if (!row.verdict.keep) return { status: 'discarded' }
      if (arrival.message) arrival.row = await fileLetter(invocation.aws, row, arrival.message)
      return { status: 'stale', reason: 'The newer version may be wrong, so it is kept as a discarded letter' }
    case 'dead-letter':
      await deadLetter(invocation, arrival, row)
      return { status: 'dead' }
    case 'retry': {
      const scheduled = await schedule(invocation, arrival, row.verdict)
      return scheduled ? { status: 'scheduled' } : { status: 'held', until: row.verdict.dueAt }
    }
  }
}
