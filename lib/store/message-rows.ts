import type { Aws } from '../aws/connect.ts'
import type { Item } from '../aws/dynamodb.ts'
import { DAY, QUEUE_RETENTION_MS, rowPrefix, SECOND } from '../settings.ts'
import { indexAttributesOf } from './letter-index.ts'
import type { MessageRow } from './message-row.ts'

const FORMAT = 1
const MOST_RACES = 8

export interface RowKey {
  consumer: string
  id: string
}

function keyOf({ consumer, id }: RowKey): string {
  return `${rowPrefix(consumer)}message#${id}`
}

async function readRow(aws: Aws, key: RowKey): Promise<MessageRow | undefined> {
  const item = await aws.table.get(keyOf(key))
  return item && rowOf(item)
}

/** Those that exist, in no order. */
export async function readRows(aws: Aws, keys: RowKey[]): Promise<MessageRow[]> {
  return (await aws.table.getMany(keys.map(keyOf))).map(rowOf)
}

/**
 * Compare-and-set. `change` is given the row as last seen, and again the stored one whenever another writer got there
 * first. It returns the new row, or nothing to leave the row alone. The result is the row as it then stands.
 *
 * If an answer is lost and another write follows, `change` meets a row that already holds its work, and must see that.
 */
export async function changeRow(
  aws: Aws,
  seen: MessageRow,
  change: (row: MessageRow) => MessageRow | undefined,
): Promise<MessageRow> {
  let row = seen
  for (let race = 0; race < MOST_RACES; race++) {
    const changed = change(row)
    if (!changed) return row
    const next = { ...changed, revision: aws.host.uuid() }
    const unchanged = row.revision ? '#revision = :seen' : 'attribute_not_exists(#pk)'
    // The second half accepts a retry of this very write.
    const condition = `${unchanged} OR #revision = :next`
    const values = { seen: row.revision, next: next.revision }
    if (await aws.table.put(itemOf(next, aws.host.now()), { condition, values })) return next
    row = (await readRow(aws, row)) ?? { ...row, revision: undefined }
  }
  throw new Error(`The row of message ${seen.id} changed ${MOST_RACES} times while it was being written.`)
}

function itemOf({ revision, ...row }: MessageRow, now: number): Item {
  const forGood = row.letter || row.verdict?.action === 'dead-letter'
  const dueAt = row.verdict?.action === 'retry' ? row.verdict.dueAt : now
  // A carrier may rest a full retention in the work queue, and then another in the DLQ.
  const expiresAt = forGood ? undefined : Math.ceil((Math.max(dueAt, now) + 2 * QUEUE_RETENTION_MS + DAY) / SECOND)
  return { pk: keyOf(row), format: FORMAT, revision, expiresAt, row: JSON.stringify(row), ...indexAttributesOf(row) }
}

function rowOf({ pk, format, revision, row }: Item): MessageRow {
  if (format !== FORMAT) throw new Error(`Row ${pk} has format ${format}, which is newer than this code. Upgrade it.`)
  return { ...JSON.parse(String(row)), revision }
}
