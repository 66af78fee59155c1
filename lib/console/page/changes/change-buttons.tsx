import { useState } from 'preact/hooks'
import type { EraseAnswer, Run } from '../../../operator/protocol.ts'
import { useDeployment } from '../data/deployment.ts'
import { EraseDialog, ErasedDialog } from './erase-dialog.tsx'
import { PatchDialog, type Patching } from './patch-dialog.tsx'
import { ReasonDialog } from './reason-dialog.tsx'
import { ReplayDialog } from './replay-dialog.tsx'
import type { ChangeProps, Target } from './target.ts'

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
