import type { Incident, StatusAnswer } from '../../../operator/protocol.ts'
import { ChangeButtons } from '../changes/change-buttons.tsx'
import { Card } from '../ui/card.tsx'
import { count } from '../ui/format.ts'
import { Badge, ClassLabel, When } from '../ui/labels.tsx'
import { go, letterLink, linkTo, runLink } from '../ui/router.ts'
import { type Column, Table } from '../ui/table.tsx'
import { PauseButton } from './pause.tsx'

const STATES: Record<Incident['state'], string> = {
  waiting: 'They spend no attempts, and are released when a canary succeeds or you deploy.',
  releasing: 'The fault seems to be over, and they are being released in waves.',
}

const CANARY_TONES = { pending: 'busy', succeeded: 'good', failed: 'bad' } as const

const columns = (consumer: string): Column<Incident['causes'][number]>[] => [
  { head: 'Class', minor: true, cell: (cause) => <ClassLabel name={cause.class} /> },
  {
    head: 'Cause',
    kind: 'fills',
    cell: ({ group, error }) => (
      <a href={linkTo('/letters', { consumer, status: 'retrying', group })} title={error}>
        <b>{error}</b>
      </a>
    ),
  },
  { head: 'Waiting', kind: 'number', cell: (cause) => <b>{count(cause.count)}</b> },
]

export function IncidentCard({ incident, status }: { incident: Incident; status: StatusAnswer }) {
  const { consumer, since, state, waiting, moreWaiting, causes, lastCanary } = incident
  const owner = status.consumers.find(({ name }) => name === consumer)
  const actions = owner && (
    <>
      <PauseButton consumer={owner} />
      <ChangeButtons
        target={{ selection: { where: { consumer, status: 'retrying' } }, count: owner.retrying, exact: false }}
        status="retrying"
        without={['erase', 'discard', 'give-up']}
        done={(run) => go(runLink(run.runId))}
      />
    </>
  )
  return (
    <div class="incident" data-tone={state === 'waiting' ? 'bad' : 'busy'}>
      <Card title={`Incident in ${consumer}`} aside={actions}>
        <div class="padded stack tight">
          <p class="lead">
            <a href={linkTo('/letters', { consumer, status: 'retrying' })}>
              {count(waiting)}
              {moreWaiting && '+'} waiting
            </a>{' '}
            since{' '}
            <b>
              <When at={since} />
            </b>{' '}
            (<When at={since} as="age" />
            ). {STATES[state]}
          </p>
          {lastCanary ? <Canary {...lastCanary} /> : <p class="muted">No canary has been sent yet.</p>}
        </div>
        {causes.length > 0 && <Table rows={causes} keyOf={({ group }) => group} columns={columns(consumer)} />}
      </Card>
    </div>
  )
}

function Canary({ id, at, result, error }: NonNullable<Incident['lastCanary']>) {
  return (
    <p>
      <a href={letterLink(id)}>Last canary</a>, <When at={at} as="age" />:{' '}
      <Badge tone={CANARY_TONES[result]}>{result}</Badge> <span class="muted">{error}</span>
    </p>
  )
}
