import type { Aws } from '../aws/connect.ts'
import type { Item } from '../aws/dynamodb.ts'
import { DAY, QUEUE_RETENTION_MS, rowPrefix, SECOND } from '../settings.ts'
import { withoutErasedData } from './erasure.ts'
import { indexAttributesOf } from './letter-index.ts'
import { withListing } from './listing.ts'
import { type MessageRow, needsLetter } from './message-row.ts'
import { compareAndSet, type RowType, readMany } from './rows.ts'
import { waitingAttributesOf } from './waiting.ts'

export type RowKey = Pick<MessageRow, 'consumer' | 'id'>

const MESSAGE_ROWS: RowType<MessageRow> = {
  keyOf,
  itemOf,
  rowOf: ({ row }) => withoutErasedData(JSON.parse(String(row))),
}

/** The rows that exist, in no order. */
export function readRows(aws: Aws, keys: RowKey[]): Promise<MessageRow[]> {
  return readMany(aws, MESSAGE_ROWS, keys.map(keyOf))
}

/** See `compareAndSet`. */
export function changeRow(aws: Aws, seen: MessageRow, change: (row: MessageRow) => MessageRow | undefined) {
  return compareAndSet(aws, MESSAGE_ROWS, seen, (row) => {
    const changed = change(row)
    return changed && withListing(row, withoutErasedData(changed), aws.host.now())
  })
}

function keyOf({ consumer, id }: RowKey): string {
  return `${rowPrefix(consumer)}message#${id}`
}

function itemOf({ revision: _, ...row }: MessageRow, now: number): Item {
  const forGood = row.letter || row.archived || needsLetter(row)
  const dueAt = row.verdict?.action === 'retry' ? row.verdict.dueAt : now
  // A carrier may rest a full retention in the work queue, and then another in the DLQ.
  const expiresAt = forGood ? undefined : Math.ceil((Math.max(dueAt, now) + 2 * QUEUE_RETENTION_MS + DAY) / SECOND)
  return { expiresAt, row: JSON.stringify(row), ...indexAttributesOf(row), ...waitingAttributesOf(row) }
}
