import { useState } from 'preact/hooks'
import { operate } from '../data/api.ts'
import { Confirmation } from '../ui/dialog.tsx'
import { Reason } from './fields.tsx'
import { amountOf, type ChangeProps, useAsRun } from './target.ts'

/** The changes that need no more than a reason. */
const WORDS = {
  discard: {
    verb: 'Discard',
    effect:
      'What is discarded is not handled, and no longer keeps an alarm on. It stays in the archive, and can be restored.',
  },
  restore: { verb: 'Restore', effect: 'A restored letter is open again. Nothing is sent until you replay it.' },
  retry: {
    verb: 'Retry',
    effect:
      'Each is tried now, and keeps its count of attempts. One that is held on its queue must wait for its hold to end.',
  },
  'give-up': {
    verb: 'Give up',
    effect: 'Each stops being retried and becomes an open letter, which you can fix, replay or discard.',
  },
}

export function ReasonDialog({ target, action, done, close }: ChangeProps & { action: keyof typeof WORDS }) {
  const [reason, setReason] = useState<string>()
  const request = useAsRun({ ...target.selection, reason })
  const { verb, effect } = WORDS[action]
  const discards = action === 'discard'
  const send = () => operate(discards ? { action, ...request, reason: reason ?? '' } : { action, ...request })
  return (
    <Confirmation
      title={`${verb}${action === 'give-up' ? ' on' : ''} ${amountOf(target)}?`}
      verb={verb}
      danger={discards}
      disabled={discards && !reason}
      confirm={() => send().then(done)}
      close={close}
    >
      <p class="muted">{effect}</p>
      <Reason required={discards} change={setReason} />
    </Confirmation>
  )
}
