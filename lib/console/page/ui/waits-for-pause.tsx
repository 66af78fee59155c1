import type { Pause } from '../../../operator/protocol.ts'
import { When } from './labels.tsx'
import { Notice } from './states.tsx'

export function WaitsForPause({ consumer, until, overdue }: { consumer: string } & Pick<Pause, 'until' | 'overdue'>) {
  return (
    <Notice tone="warn">
      <strong>Waiting for {consumer},</strong> which is{' '}
      {overdue ? 'still off after a pause that ended at' : 'paused until'} <When at={until} />.
    </Notice>
  )
}
