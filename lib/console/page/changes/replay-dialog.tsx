import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import { type DryRunAnswer, type ReplayRequest, wouldBeSent } from '../../../operator/protocol.ts'
import { operate } from '../data/api.ts'
import { useDeployment } from '../data/deployment.ts'
import { Checkbox, named, Reason, Select } from '../ui/controls.tsx'
import { Confirmation } from '../ui/dialog.tsx'
import { letterLink } from '../ui/router.ts'
import { Notice } from '../ui/states.tsx'
import { drafts } from './drafts.ts'
import { DryRunReport, useDryRun } from './dry-run.tsx'
import { amountOf, type ChangeProps, type Target, useAsRun } from './target.ts'

interface Props extends ChangeProps {
  /** Nothing is checked or sent while it is `'unfinished'`. */
  fix?: Pick<ReplayRequest, 'body' | 'patch'> | 'unfinished'
  /** Shown above the dry run, and given its previews. */
  children?(previews: DryRunAnswer['previews'] | undefined): ComponentChildren
}

/** Any change to the request starts a new dry run, so the operator always confirms what was checked. */
export function ReplayDialog({ target, fix, done, close, children }: Props) {
  const [overrides, setOverrides] = useState<Overrides>({})
  const [reason, setReason] = useState<string>()
  const [rate, setRate] = useState<number>()
  const [tolerance, setTolerance] = useState<number>()
  const { mayChange } = useDeployment()
  const drafted = fix ? [] : draftsAmong(target)
  const [draft] = useState(() => {
    const found = target.selection.ids?.length === 1 ? drafts.get(drafted[0] ?? '') : undefined
    return found && { body: found.body(), ifReplays: found.replays }
  })
  const [sendsDraft, setSendsDraft] = useState(!!draft)
  const chosenFix = sendsDraft ? draft : fix
  const request =
    chosenFix === 'unfinished'
      ? undefined
      : { ...target.selection, ifReplays: target.replays, ...chosenFix, ...overrides }
  const dryRun = useDryRun(request)
  const run = useAsRun({ ...request, reason, rate, tolerance })

  const findings = dryRun.value?.flatMap(({ letters }) => letters) ?? []
  const sendsAny = dryRun.value?.at(-1)?.next || findings.some(({ outcome }) => wouldBeSent(outcome))
  async function send() {
    const started = await operate({ action: 'replay', ...run })
    if (run.body !== undefined && started.left === 0) drafts.delete(run.ids?.[0] ?? '')
    done(started)
  }
  return (
    <Confirmation
      title={
        mayChange
          ? `${children ? 'Patch and replay' : 'Replay'} ${amountOf(target)}?`
          : `Dry run of ${amountOf(target)}`
      }
      verb={mayChange ? 'Replay' : undefined}
      disabled={!sendsAny}
      confirm={send}
      close={close}
      note={mayChange && target.count > 1 && 'Sends a few first. Stops if failures pass the tolerance.'}
    >
      {children?.(dryRun.value?.flatMap(({ previews }) => previews))}
      {draft ? (
        <Checkbox checked={sendsDraft} toggle={() => setSendsDraft(!sendsDraft)}>
          Use my unsent fix
        </Checkbox>
      ) : (
        drafted.map((id) => <UnsentFix key={id} id={id} />)
      )}
      {request && <DryRunReport dryRun={dryRun} />}
      <OverrideFields
        findings={findings}
        single={target.selection.ids?.length === 1}
        value={overrides}
        change={setOverrides}
      />
      {mayChange && (
        <div class="row">
          <Reason required={false} change={setReason} />
          {target.count > 1 && (
            <>
              <Amount label="Letters a second" placeholder="No limit" min={0.01} max={100_000} change={setRate} />
              <Amount
                label="Tolerance, in %"
                placeholder="Default"
                min={0}
                max={100}
                change={(percent) => setTolerance(percent && percent / 100)}
              />
            </>
          )}
        </div>
      )}
    </Confirmation>
  )
}

/** Only the replay function knows which letters a filter selects, so any draft may be among them. */
const draftsAmong = ({ selection: { ids } }: Target) => [...drafts.keys()].filter((id) => ids?.includes(id) ?? true)

function UnsentFix({ id }: { id: string }) {
  return (
    <Notice tone="warn" action={<a href={`${letterLink(id)}/fix`}>Open the fix</a>}>
      This replay does not use your unsent fix of <code>{id.slice(0, 8)}</code>.
    </Notice>
  )
}

interface AmountProps {
  label: string
  placeholder: string
  min: number
  max: number
  change(amount: number | undefined): void
}

function Amount({ label, change, ...limits }: AmountProps) {
  return (
    <label class="field">
      {label}
      <input
        type="number"
        step="any"
        {...limits}
        onInput={({ currentTarget: { value } }) => change(value ? Number(value) : undefined)}
      />
    </label>
  )
}

type Overrides = Pick<ReplayRequest, 'force' | 'rewind' | 'to'>

interface OverrideProps {
  findings: DryRunAnswer['letters']
  single: boolean
  value: Overrides
  change(value: Overrides): void
}

/** Each is offered only when the dry run shows that a letter needs it. */
function OverrideFields({ findings, single, value, change }: OverrideProps) {
  const consumers = useDeployment().status.value?.consumers ?? []
  const found = (wanted: string) => findings.some(({ outcome }) => outcome === wanted)
  const isOrphaned = consumers.some(
    ({ name, removed }) => removed && findings.some(({ consumer }) => consumer === name),
  )
  const deployed = consumers.flatMap(({ name, removed }) => (removed ? [] : name))
  const checkbox = (name: 'force' | 'rewind', label: string) => (
    <Checkbox checked={value[name]} toggle={() => change({ ...value, [name]: !value[name] || undefined })}>
      {label}
    </Checkbox>
  )
  return (
    <>
      {(value.force || found('needs-force')) &&
        checkbox('force', 'Force: send these too, though their work may be done twice')}
      {(value.rewind || (single && found('stale'))) &&
        checkbox('rewind', 'Rewind: the later version was wrong, so set the subject back to this one')}
      {(value.to || isOrphaned) && (
        <label class="row">
          Their consumer was removed. Send them to
          <Select
            choices={[['', 'Choose…'], ...named(deployed)]}
            value={value.to ?? ''}
            choose={(to) => change({ ...value, to: to || undefined })}
          />
        </label>
      )}
    </>
  )
}
