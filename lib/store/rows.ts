import type { Aws } from '../aws/connect.ts'
import type { Item } from '../aws/dynamodb.ts'
import { SECOND } from '../settings.ts'

/** Of every row and archive object. Old and new code run side by side, so add optional fields instead of raising it. */
export const FORMAT = 1

const MAX_RACES = 8

export function checkFormat(name: unknown, format: unknown): void {
  if (format !== FORMAT) throw new Error(`${name} has format ${format}, which is newer than this code. Upgrade it.`)
}

/** How one kind of row is stored. */
export interface RowType<Row> {
  keyOf(row: Row): string
  /** Without its key, format and revision. */
  itemOf(row: Row, now: number): Item
  rowOf(item: Item): Row
}

/** A row's revision changes with every write, and is absent until the first. */
type Revised = { revision?: string }

/** The rows that exist, in no order. */
export async function readMany<Row>(aws: Aws, type: RowType<Row>, keys: string[]): Promise<Row[]> {
  return (await aws.table.getMany(keys)).map((item) => decode(type, item))
}

export async function readOne<Row>(aws: Aws, type: RowType<Row>, key: string): Promise<Row | undefined> {
  const item = await aws.table.get(key)
  return item && decode(type, item)
}

function decode<Row>(type: RowType<Row>, item: Item): Row {
  checkFormat(`Row ${item.pk}`, item.format)
  return { ...type.rowOf(item), revision: item.revision }
}

/** Writes the row if the stored one still has its revision. Returns nothing if another writer got there first. */
export async function writeIfUnchanged<Row extends Revised>(aws: Aws, type: RowType<Row>, row: Row) {
  const revision = aws.host.uuid()
  const item = { ...type.itemOf(row, aws.host.now()), pk: type.keyOf(row), format: FORMAT, revision }
  // The second half accepts a retry of this very write.
  const condition = `${row.revision ? '#revision = :seen' : 'attribute_not_exists(#pk)'} OR #revision = :revision`
  const written = await aws.table.put(item, { condition, values: { seen: row.revision, revision } })
  return written ? { ...row, revision } : undefined
}

/**
 * `change` is given the row as last seen, and again the stored one whenever another writer got there first. It returns
 * the new row, or nothing to leave the row alone. The result is the row as it then stands.
 *
 * If an answer is lost and another write follows, `change` meets a row that already holds its work, and must see that.
 */
export async function compareAndSet<Row extends Revised>(
  aws: Aws,
  type: RowType<Row>,
  seen: Row,
  change: (row: Row) => Row | undefined,
): Promise<Row> {
  let row = seen
  for (let race = 0; race < MAX_RACES; race++) {
    const changed = change(row)
    const written = changed ? await writeIfUnchanged(aws, type, { ...changed, revision: row.revision }) : row
    if (written) return written
    row = (await readOne(aws, type, type.keyOf(row))) ?? { ...row, revision: undefined }
  }
  throw new Error(`Row ${type.keyOf(seen)} changed ${MAX_RACES} times while it was being written.`)
}

/** The attribute `expiresAt`, for a row that DynamoDB may delete from this time on. */
export function expiryAt(time: number): number {
  return Math.ceil(time / SECOND)
}
