import type { Run } from '../../../operator/protocol.ts'
import { Badge } from '../ui/labels.tsx'
import type { Tone } from '../ui/states.tsx'

const TONES: Record<Run['state'], Tone> = { running: 'busy', finished: 'good', stopped: 'bad', cancelled: 'warn' }

export const VERBS: Record<Run['action'], { title: string; taken: string }> = {
  replay: { title: 'Replay', taken: 'sent' },
  discard: { title: 'Discard', taken: 'discarded' },
  restore: { title: 'Restore', taken: 'restored' },
  retry: { title: 'Retry', taken: 'retried' },
  'give-up': { title: 'Give up', taken: 'given up' },
}

export function StateBadge({ run: { state, left, receipt } }: { run: Run }) {
  const unsettled = state === 'finished' && left + receipt.deadAgain + receipt.waiting + (receipt.lost ?? 0) > 0
  return <Badge tone={unsettled ? 'warn' : TONES[state]}>{state}</Badge>
}
