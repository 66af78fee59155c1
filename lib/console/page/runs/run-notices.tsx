import type { Run } from '../../../operator/protocol.ts'
import { plural } from '../ui/format.ts'
import { When } from '../ui/labels.tsx'
import { reworded } from '../ui/refusals.ts'
import { Notice } from '../ui/states.tsx'
import { WaitsForPause } from '../ui/waits-for-pause.tsx'

/** What the figures of a run do not tell. */
export function RunNotices({ run }: { run: Run }) {
  const { state, trouble, stoppedBecause, mayStillRun, held, waitingUntil, leftBecause } = run
  return (
    <>
      {trouble && <Notice tone="warn">Held up, and trying again: {trouble}</Notice>}
      {run.paused?.map((pause) => (
        <WaitsForPause key={pause.consumer} {...pause} />
      ))}
      {stoppedBecause && (
        <Notice tone={state === 'stopped' ? 'bad' : 'warn'}>
          {state === 'stopped' && <strong>It stopped itself. </strong>}
          {reworded(stoppedBecause)}
        </Notice>
      )}
      {!!mayStillRun && (
        <Notice tone="warn">
          {plural(mayStillRun, 'letter')} had already reached the handler, and may still take effect.
        </Notice>
      )}
      {!!leftBecause.unconfirmed && (
        <Notice tone="warn">
          SQS did not confirm {plural(leftBecause.unconfirmed, 'send')}. Those letters are open again, but may still
          arrive.
        </Notice>
      )}
      {held && (
        <Notice tone="warn">
          For {plural(held.count, 'message')} held on the queue, this takes effect by{' '}
          <When at={held.until} as="instant" />.
        </Notice>
      )}
      {waitingUntil && (
        <Notice tone="busy">
          A watched queue reports no outcome. The run waits to see whether these letters come back, until{' '}
          <When at={waitingUntil} as="instant" /> at the latest.
        </Notice>
      )}
    </>
  )
}
