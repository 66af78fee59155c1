import type { ConsumerStatus } from '../../../dead-letters/protocol.ts'
import { Card } from '../ui/card.tsx'
import { count } from '../ui/format.ts'
import { Badge, When } from '../ui/labels.tsx'
import { linkTo } from '../ui/router.ts'
import { Empty } from '../ui/states.tsx'
import { type Column, Table } from '../ui/table.tsx'

const amount = (value: number | undefined, tone?: 'bad') =>
  value ? <b class={tone}>{count(value)}</b> : <span class="muted">{value ?? 'unknown'}</span>

const COLUMNS: Column<ConsumerStatus>[] = [
  {
    head: 'Name',
    kind: 'fills',
    cell: ({ name, fifo }) => (
      <>
        <a href={linkTo('/letters', { consumer: name })} title={name}>
          {name}
        </a>{' '}
        {fifo && <Badge tone="plain">FIFO</Badge>}
      </>
    ),
  },
  { head: 'Waiting', kind: 'number', cell: ({ queue }) => amount(queue?.waiting) },
  { head: 'In flight', kind: 'number', cell: ({ queue }) => amount(queue?.inFlight) },
  { head: 'Dead', kind: 'number', cell: ({ letters }) => amount(letters.open, 'bad') },
  { head: 'Oldest', kind: 'number', cell: ({ oldest }) => oldest && <When at={oldest} as="age" /> },
]

export function Consumers({ consumers }: { consumers: ConsumerStatus[] }) {
  return (
    <Card title="Consumers">
      {consumers.length > 0 ? (
        <Table
          rows={consumers.toSorted((a, b) => b.letters.open - a.letters.open)}
          keyOf={({ name }) => name}
          columns={COLUMNS}
        />
      ) : (
        <Empty title="No consumers">Add one with addConsumer, and deploy.</Empty>
      )}
    </Card>
  )
}
