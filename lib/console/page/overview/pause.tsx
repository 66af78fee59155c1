import { useState } from 'preact/hooks'
import type { ConsumerStatus, Pause } from '../../../operator/protocol.ts'
import { operate } from '../data/api.ts'
import { useDeployment } from '../data/deployment.ts'
import { useAction } from '../data/use-loaded.ts'
import { Reason, Select } from '../ui/controls.tsx'
import { Confirmation } from '../ui/dialog.tsx'
import { Actor, When } from '../ui/labels.tsx'
import { Notice, Problem } from '../ui/states.tsx'

const LENGTHS = { '15m': '15 minutes', '1h': '1 hour', '2h': '2 hours', '8h': '8 hours', '1d': '1 day', '3d': '3 days' }

export function PauseButton({ consumer: { name, paused, watched, removed } }: { consumer: ConsumerStatus }) {
  const { mayChange } = useDeployment()
  const [asking, setAsking] = useState(false)
  if (!mayChange || watched || removed) return null
  return (
    <>
      <button type="button" class="quiet" onClick={() => setAsking(true)}>
        {paused ? 'Extend…' : 'Pause…'}
        <span class="unseen"> {name}</span>
      </button>
      {asking && <PauseDialog consumer={name} close={() => setAsking(false)} />}
    </>
  )
}

function PauseDialog({ consumer, close }: { consumer: string; close(): void }) {
  const [length, setLength] = useState('1h')
  const [reason, setReason] = useState<string>()
  const pause = () => operate({ action: 'pause', consumer, for: length, reason })
  return (
    <Confirmation title={`Pause ${consumer}?`} verb="Pause" confirm={pause} close={close}>
      <p class="muted">
        Its messages wait on the queue, and it starts again by itself. Lambda may deliver messages for about a minute
        more.
      </p>
      <div class="row">
        <label class="field">
          From now, for
          <Select choices={Object.entries(LENGTHS)} value={length} choose={setLength} />
        </label>
        <Reason required={false} change={setReason} />
      </div>
    </Confirmation>
  )
}

export function PausedNotice({ consumer, pause }: { consumer: string; pause: Pause }) {
  const { mayChange } = useDeployment()
  const unpause = useAction(() => operate({ action: 'unpause', consumer }))
  const button = mayChange && (
    <button type="button" disabled={unpause.busy} onClick={unpause.run}>
      Unpause
    </button>
  )
  return (
    <>
      <Notice tone="warn" action={button}>
        {pause.overdue ? (
          <>
            <strong>{consumer} is still off,</strong> although its pause ended at <When at={pause.until} />. Reprieve
            tries to start it every minute.
          </>
        ) : (
          <>
            <strong>{consumer} is paused</strong> until <When at={pause.until} /> (<When at={pause.until} as="age" />
            ), by <Actor {...pause} /> {pause.reason}
          </>
        )}
      </Notice>
      <Problem error={unpause.error} />
    </>
  )
}
