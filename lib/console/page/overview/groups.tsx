import { useState } from 'preact/hooks'
import type { Group, StatusAnswer } from '../../../dead-letters/protocol.ts'
import { operate } from '../data/api.ts'
import { useAction } from '../data/use-action.ts'
import { Card } from '../ui/card.tsx'
import { count } from '../ui/format.ts'
import { ClassLabel, Version, When } from '../ui/labels.tsx'
import { linkTo } from '../ui/router.ts'
import { Empty, Problem } from '../ui/states.tsx'
import { type Column, Table } from '../ui/table.tsx'

export function groupLink({ id, consumer, letters }: Group): string {
  return linkTo('/letters', { consumer, group: id, status: letters.open > 0 ? undefined : 'replaying' })
}

const columns = (most: number): Column<Group>[] => [
  { head: 'Class', cell: (group) => <ClassLabel name={group.class} /> },
  {
    head: 'Error',
    kind: 'fills',
    cell: (group) => (
      <a href={groupLink(group)} title={group.error}>
        <b>{group.error}</b>
      </a>
    ),
  },
  { head: 'Consumer', kind: 'clipped', cell: (group) => group.consumer },
  {
    head: 'Letters',
    kind: 'number',
    cell: (group) => (
      <>
        <b>{count(group.count)}</b>
        <span class="share" data-class={group.class}>
          <i style={{ width: `${(100 * group.count) / most}%` }} />
        </span>
      </>
    ),
  },
  { head: 'First seen', cell: (group) => <When at={group.firstSeen} /> },
  { head: 'Last seen', cell: (group) => <When at={group.lastSeen} as="age" /> },
  { head: 'Versions', cell: (group) => <Versions versions={group.versions.map(({ version }) => version)} /> },
]

function Versions({ versions }: { versions: string[] }) {
  return (
    <>
      <Version version={versions[0]} />
      {versions.length > 1 && (
        <span class="muted" title={versions.join('\n')}>
          {versions.length > 2 ? ' → … → ' : ' → '}
          <Version version={versions.at(-1)} />
        </span>
      )}
    </>
  )
}

export function Groups({ status }: { status: StatusAnswer }) {
  const [later, setLater] = useState<{ groups: Group[]; next?: string }>()
  const next = later ? later.next : status.moreGroups
  const more = useAction(async () => {
    const page = await operate({ action: 'groups', next })
    setLater({ groups: [...(later?.groups ?? []), ...page.groups], next: page.next })
  })
  // A refresh can bring a group from a later page up to the first.
  const fresh = new Set(status.groups.map(({ id }) => id))
  const groups = [...status.groups, ...(later?.groups.filter(({ id }) => !fresh.has(id)) ?? [])]
  return (
    <Card title="Failure groups" aside={groups.length > 0 && <span class="muted">Latest death first</span>}>
      {groups.length > 0 ? (
        <Table rows={groups} keyOf={({ id }) => id} columns={columns(Math.max(...groups.map(({ count }) => count)))} />
      ) : (
        <Empty title="Nothing needs you">
          Letters that die appear here, grouped by cause. <a href="/letters?status=any">See earlier letters</a>
        </Empty>
      )}
      {next && (
        <footer class="row">
          <button type="button" disabled={more.busy} onClick={more.run}>
            Show more groups
          </button>
          <Problem error={more.error} />
        </footer>
      )}
    </Card>
  )
}
