import { useState } from 'preact/hooks'
import type { EraseAnswer, Run } from '../../../operator/protocol.ts'
import { operate } from '../data/api.ts'
import { useDeployment } from '../data/deployment.ts'
import { Reason } from '../ui/controls.tsx'
import { Confirmation } from '../ui/dialog.tsx'
import { EraseDialog, ErasedDialog } from './erase-dialog.tsx'
import { PatchDialog, type Patching } from './patch-dialog.tsx'
import { ReplayDialog } from './replay-dialog.tsx'
import { amountOf, type ChangeProps, type Target, useAsRun } from './target.ts'

export type ChangeName = Run['action'] | 'patch' | 'erase'

interface Change {
  name: ChangeName
  label: string
  /** Its label for someone who may only read, if there is anything in it for them. */
  dryRun?: string
  /** @default every status */
  statuses?: string[]
  primary?: true
}

const CHANGES: Change[] = [
  { name: 'erase', label: 'Erase' },
  { name: 'discard', label: 'Discard', statuses: ['open', 'replaying', 'retrying', 'blocked', 'stale'] },
  { name: 'restore', label: 'Restore', statuses: ['discarded', 'stale'] },
  { name: 'give-up', label: 'Give up', statuses: ['retrying'] },
  { name: 'retry', label: 'Retry now', statuses: ['retrying'] },
  { name: 'patch', label: 'Patch', dryRun: 'Try a patch', statuses: ['open'] },
  { name: 'replay', label: 'Replay', dryRun: 'Dry run', statuses: ['open', 'stale'], primary: true },
]

/** The changes to messages of this status that the operator may make or try. */
export function useChanges(status: string): Change[] {
  const { mayChange } = useDeployment()
  return CHANGES.flatMap((change) => {
    const label = mayChange ? change.label : change.dryRun
    return label && (change.statuses?.includes(status) ?? true) ? [{ ...change, label }] : []
  })
}

interface Props {
  /** Absent while nothing is selected. */
  target: Target | undefined
  status: string
  /** It is a discarded letter that the consumer kept because of its version. */
  stale?: boolean
  /** Offers a patch. */
  patching?: Patching
  /** Changes that are not to be offered. */
  without?: ChangeName[]
  done(run: Run): void
}

export function ChangeButtons({ target, status, stale, patching, without = [], done }: Props) {
  // The dialog keeps the target that it was opened with, whatever a refresh brings meanwhile.
  const [asking, setAsking] = useState<{ name: ChangeName; target: Target }>()
  const [erased, setErased] = useState<EraseAnswer[]>()
  const changes = useChanges(stale ? 'stale' : status).filter(
    ({ name }) => !without.includes(name) && (name !== 'patch' || patching),
  )

  function dialog(name: ChangeName, props: ChangeProps) {
    if (name === 'erase') return <EraseDialog {...props} done={setErased} />
    if (name === 'patch') return patching && <PatchDialog {...props} {...patching} />
    return name === 'replay' ? <ReplayDialog {...props} /> : <ReasonDialog {...props} action={name} />
  }
  return (
    <>
      {changes.map(({ name, label, primary }) => (
        <button
          key={name}
          type="button"
          class={primary && 'primary'}
          disabled={!target}
          onClick={() => target && setAsking({ name, target: { ...target, status } })}
        >
          {label}…
        </button>
      ))}
      {asking && dialog(asking.name, { target: asking.target, done, close: () => setAsking(undefined) })}
      {erased && !asking && <ErasedDialog pages={erased} close={() => setErased(undefined)} />}
    </>
  )
}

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

function ReasonDialog({ target, action, done, close }: ChangeProps & { action: keyof typeof WORDS }) {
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
