import type { DryRunAnswer, ReplayRequest } from '../../../operator/protocol.ts'
import { useDeployment } from '../data/deployment.ts'

export type Overrides = Pick<ReplayRequest, 'force' | 'rewind' | 'to'>

interface Props {
  findings: DryRunAnswer['letters']
  single: boolean
  value: Overrides
  change(value: Overrides): void
}

/** Each is offered only when the dry run shows that a letter needs it. */
export function OverrideFields({ findings, single, value, change }: Props) {
  const consumers = useDeployment().status.value?.consumers ?? []
  const found = (wanted: string) => findings.some(({ outcome }) => outcome === wanted)
  const isOrphaned = consumers.some(
    ({ name, removed }) => removed && findings.some(({ consumer }) => consumer === name),
  )
  const checkbox = (name: 'force' | 'rewind', label: string) => (
    <label>
      <input
        type="checkbox"
        checked={value[name]}
        onChange={() => change({ ...value, [name]: !value[name] || undefined })}
      />{' '}
      {label}
    </label>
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
          <select
            value={value.to ?? ''}
            onChange={(event) => change({ ...value, to: event.currentTarget.value || undefined })}
          >
            <option value="">Choose…</option>
            {consumers.map(({ name, removed }) => !removed && <option key={name}>{name}</option>)}
          </select>
        </label>
      )}
    </>
  )
}
