import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import type { RehearsalAnswer, ReplayRequest } from '../../../dead-letters/protocol.ts'
import { operate } from '../data/api.ts'
import { Confirmation } from '../ui/dialog.tsx'
import { DryRunReport, useDryRun } from './dry-run.tsx'
import { Amount, Reason } from './fields.tsx'
import { OUTCOMES } from './findings.tsx'
import { amountOf, type ChangeProps, useAsRun } from './target.ts'

interface Props extends ChangeProps {
  /** Nothing is checked or sent while it is `'unfinished'`. */
  fix?: Pick<ReplayRequest, 'body' | 'patch'> | 'unfinished'
  /** Shown above the dry run, and given its previews. */
  children?(previews: RehearsalAnswer['previews'] | undefined): ComponentChildren
}

/** Any change to the request starts a new dry run, so the operator always confirms what was checked. */
export function ReplayDialog({ target, fix, done, close, children }: Props) {
  const [force, setForce] = useState(false)
  const [reason, setReason] = useState<string>()
  const [rate, setRate] = useState<number>()
  const [tolerance, setTolerance] = useState<number>()
  const request = fix === 'unfinished' ? undefined : { ...target.selection, ...fix, force: force || undefined }
  const dryRun = useDryRun(request)
  const run = useAsRun({ ...request, reason, rate, tolerance })

  const pages = dryRun.value ?? []
  const sendsAny =
    pages.at(-1)?.next || pages.some(({ letters }) => letters.some(({ outcome }) => OUTCOMES[outcome].sent))
  const offersForce = force || pages.some(({ counts }) => counts['needs-force'] > 0)
  return (
    <Confirmation
      title={`${children ? 'Patch and replay' : 'Replay'} ${amountOf(target)}?`}
      verb="Replay"
      disabled={!sendsAny}
      confirm={() => operate({ action: 'replay', ...run }).then(done)}
      close={close}
      note={target.count > 1 && 'Sends a few first. Stops if failures pass the tolerance.'}
    >
      {children?.(dryRun.value?.flatMap(({ previews }) => previews))}
      {request && <DryRunReport dryRun={dryRun} />}
      {offersForce && (
        <label>
          <input type="checkbox" checked={force} onChange={() => setForce(!force)} /> Force: send these too, though
          their work may be done twice
        </label>
      )}
      <div class="row">
        <Reason required={false} change={setReason} />
        {target.count > 1 && (
          <>
            <Amount label="Letters a second" placeholder="No limit" change={setRate} />
            <Amount
              label="Tolerance, in %"
              placeholder="Default"
              max={100}
              change={(percent) => setTolerance(percent && percent / 100)}
            />
          </>
        )}
      </div>
    </Confirmation>
  )
}
