import { useState } from 'preact/hooks'
import { operate } from '../data/api.ts'
import { Confirmation } from '../ui/dialog.tsx'
import { Reason } from './fields.tsx'
import { amountOf, type ChangeProps, useAsRun } from './target.ts'

export function DiscardDialog({ target, undo, done, close }: ChangeProps & { undo: boolean }) {
  const [reason, setReason] = useState<string>()
  const request = useAsRun({ ...target.selection, reason })
  const verb = undo ? 'Restore' : 'Discard'
  const send = () =>
    operate(undo ? { action: 'restore', ...request } : { action: 'discard', ...request, reason: reason ?? '' })
  return (
    <Confirmation
      title={`${verb} ${amountOf(target)}?`}
      verb={verb}
      danger={!undo}
      disabled={!undo && !reason}
      confirm={() => send().then(done)}
      close={close}
    >
      <p class="muted">
        {undo
          ? 'A restored letter is open again. Nothing is sent until you replay it.'
          : 'A discarded letter is not handled, and no longer keeps an alarm on. It stays in the archive, and can be restored.'}
      </p>
      <Reason required={!undo} change={setReason} />
    </Confirmation>
  )
}
