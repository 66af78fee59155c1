import { useState } from 'preact/hooks'
import type { Run } from '../../../dead-letters/protocol.ts'
import { useDeployment } from '../data/deployment.ts'
import { DiscardDialog } from './discard-dialog.tsx'
import { PatchDialog, type Patching } from './patch-dialog.tsx'
import { ReplayDialog } from './replay-dialog.tsx'
import type { Target } from './target.ts'

interface Props {
  /** Absent while nothing is selected. */
  target: Target | undefined
  status: string
  /** Offers a patch. */
  patching?: Patching
  done(run: Run): void
}

type Change = 'Discard' | 'Restore' | 'Patch' | 'Replay'

const CHANGES: Record<string, Change[]> = {
  open: ['Discard', 'Patch', 'Replay'],
  replaying: ['Discard'],
  blocked: ['Discard'],
  discarded: ['Restore'],
}

/** What is left of them for someone who may only read. */
const DRY_RUNS: Partial<Record<Change, string>> = { Patch: 'Try a patch', Replay: 'Dry run' }

/** The buttons for letters of this status, as far as the operator may use them. */
export function useChanges(status: string): { change: Change; label: string }[] {
  const { mayChange } = useDeployment()
  return (Object.hasOwn(CHANGES, status) ? (CHANGES[status] ?? []) : []).flatMap((change) => {
    const label = mayChange ? change : DRY_RUNS[change]
    return label ? [{ change, label }] : []
  })
}

export function ChangeButtons({ target, status, patching, done }: Props) {
  const [asking, setAsking] = useState<{ change: Change; target: Target }>()
  const changes = useChanges(status).filter(({ change }) => change !== 'Patch' || patching)
  // The dialog keeps the target that it was opened with, whatever a refresh brings meanwhile.
  const props = asking && { target: { ...asking.target, status }, done, close: () => setAsking(undefined) }
  return (
    <>
      {changes.map(({ change, label }) => (
        <button
          key={change}
          type="button"
          class={change === 'Replay' ? 'primary' : undefined}
          disabled={!target}
          onClick={() => target && setAsking({ change, target })}
        >
          {label}…
        </button>
      ))}
      {props && (asking.change === 'Discard' || asking.change === 'Restore') && (
        <DiscardDialog {...props} undo={asking.change === 'Restore'} />
      )}
      {props && asking.change === 'Replay' && <ReplayDialog {...props} />}
      {props && patching && asking.change === 'Patch' && <PatchDialog {...props} {...patching} />}
    </>
  )
}
