import type { ConsumerStatus, StatusAnswer } from '../../../dead-letters/protocol.ts'
import { Card } from '../ui/card.tsx'
import { count } from '../ui/format.ts'
import { isComplete } from '../ui/intake.tsx'
import { Badge, When } from '../ui/labels.tsx'
import { linkTo } from '../ui/router.ts'
import { Empty } from '../ui/states.tsx'
import { type Column, Table } from '../ui/table.tsx'

const amount = (value: number | undefined, tone?: 'bad') =>
  value ? <b class={tone}>{count(value)}</b> : <span class="muted">{value ?? 'unknown'}</span>

const atLeast = (value: number) => (value > 0 ? <b class="bad">{count(value)}+</b> : amount(undefined))

/** Unless the counts are `complete`, a consumer may have more dead letters than they say. */
const columns = (complete: boolean): Column<ConsumerStatus>[] => [
  {
    head: 'Name',
    kind: 'fills',
    cell: ({ name, fifo, removed, blocked, moreBlocked }) => (
      <>
        <a href={linkTo('/letters', { consumer: name })} title={name}>
          {name}
        </a>{' '}
        {fifo && !blocked && <Badge tone="plain">FIFO</Badge>}
        {blocked > 0 && (
          <a class="badge" data-tone="warn" href={linkTo('/letters', { consumer: name, status: 'blocked' })}>
            {count(blocked)}
            {moreBlocked && '+'} blocked
          </a>
        )}
        {removed && <Badge tone="warn">removed</Badge>}
      </>
    ),
  },
  { head: 'Waiting', kind: 'number', cell: ({ queue, removed }) => !removed && amount(queue?.waiting) },
  { head: 'In flight', minor: true, kind: 'number', cell: ({ queue, removed }) => !removed && amount(queue?.inFlight) },
  {
    head: 'Retrying',
    kind: 'number',
    cell: ({ name, retrying, moreRetrying }) =>
      retrying > 0 ? (
        <a href={linkTo('/letters', { consumer: name, status: 'retrying' })}>
          {amount(retrying)}
          {moreRetrying && '+'}
        </a>
      ) : (
        amount(0)
      ),
  },
  {
    head: 'Dead',
    kind: 'number',
    cell: ({ letters }) => (complete ? amount(letters.open, 'bad') : atLeast(letters.open)),
  },
  { head: 'Oldest', minor: true, kind: 'number', cell: ({ oldest }) => oldest && <When at={oldest} as="age" /> },
]

export function Consumers({ status: { consumers, intake, countsBehind } }: { status: StatusAnswer }) {
  return (
    <Card title="Consumers">
      {consumers.length > 0 ? (
        <Table
          rows={consumers.toSorted((a, b) => b.letters.open - a.letters.open)}
          keyOf={({ name }) => name}
          columns={columns(isComplete(intake) && !countsBehind)}
        />
      ) : (
        <Empty title="No consumers">Add one with addConsumer, and deploy.</Empty>
      )}
    </Card>
  )
}
