import type { Labels } from '../message/labels.ts'
import type { MessageRow } from '../store/message-row.ts'

/** How a delivery ends. */
export type Outcome = (Acknowledged | Kept) & {
  reason?: string
  labels?: Labels
  /** As this delivery left it. */
  row?: MessageRow
}

/** It is finished, or confirmed in its next place. */
interface Acknowledged {
  status: 'done' | 'duplicate' | 'stale' | 'scheduled' | 'blocked' | 'dead' | 'discarded'
}

/** It stays on the queue: `held` for a retry, or `postponed` through no fault of its own and with no attempt spent. */
export interface Kept {
  status: 'held' | 'postponed'
  until: number
  /** The failure of Reprieve's own that postponed it. */
  outage?: unknown
}

export function isKept(outcome: Outcome): outcome is Outcome & Kept {
  return 'until' in outcome
}
