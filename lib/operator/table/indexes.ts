import type { Item } from '../../aws/dynamodb.ts'
import type { MessageRow } from '../../store/message-row.ts'
import { indexKeysOf } from '../../store/message-rows.ts'
import type { OperatorContext } from '../context.ts'

const PARTITION_KEY = { letters: 'shelf', groups: 'groupShelf', uncounted: 'uncountedShelf' }

export interface ShardQuery {
  index: keyof typeof PARTITION_KEY
  partitions: string[]
  /** Sort keys, which the table calls positions. Both are exclusive. */
  above?: string
  below?: string
  descending?: boolean
  /** How many entries are likely to be wanted. */
  expected: number
}

export interface IndexItem {
  position: string
  summary: string
}

const MAX_REMEMBERED = 2000
const MAX_PAGE = 2000

/** An index lags behind the table. So an invocation remembers its latest writes, and adds them to its own queries. */
export function noteWritten({ justWritten }: OperatorContext, indexAttributes: Item): void {
  if (justWritten.push(indexAttributes) > MAX_REMEMBERED) justWritten.shift()
}

/** `noteWritten`, for a message's row. */
export function noteRow(context: OperatorContext, row: MessageRow): MessageRow {
  noteWritten(context, indexKeysOf(row))
  return row
}

/** Merges the entries of several partitions, by position. An entry may be out of date, so check its row before acting. */
export async function* queryShards(context: OperatorContext, asked: ShardQuery): AsyncGenerator<IndexItem> {
  const { above = '0', below = '~', descending } = asked
  if (above >= below) return
  const direction = descending ? -1 : 1
  const compare = (a: IndexItem, b: IndexItem) => (a.position < b.position ? -direction : direction)
  const own = context.justWritten.filter((item) => asked.partitions.includes(String(item[PARTITION_KEY[asked.index]])))
  const sources = [
    own.map(indexItemOf).sort(compare).values(),
    ...asked.partitions.map((partition) => queryPartition(context, { ...asked, above, below }, partition)),
  ]
  const started = await Promise.all(sources.map(async (source) => ({ source, first: await source.next() })))
  const heads = started.flatMap(({ source, first }) => (first.done ? [] : [{ source, entry: first.value }]))
  let previous: string | undefined
  while (heads.length > 0) {
    const head = heads.reduce((a, b) => (compare(a.entry, b.entry) < 0 ? a : b))
    const { position } = head.entry
    if (position !== previous && position > above && position < below) yield head.entry
    previous = position
    const following = await head.source.next()
    if (following.done) heads.splice(heads.indexOf(head), 1)
    else head.entry = following.value
  }
}

async function* queryPartition(
  context: OperatorContext,
  { index, above, below, descending, expected, partitions }: ShardQuery,
  partition: string,
) {
  const where = `#${PARTITION_KEY[index]} = :shelf AND #position BETWEEN :above AND :below`
  const query = { index, where, values: { shelf: partition, above, below }, descending }
  // A list is spread evenly over four shards, so a third of what is wanted, and a few more, is nearly always enough.
  const share = partitions.length > 1 ? Math.ceil(expected / 3) + 10 : expected
  let limit = Math.min(expected, share, MAX_PAGE)
  let after: Item | undefined
  do {
    const page = await context.table.query({ ...query, limit, after })
    yield* page.items.map(indexItemOf)
    after = page.next
    limit = Math.min(4 * limit, MAX_PAGE)
  } while (after)
}

function indexItemOf({ position, summary }: Item): IndexItem {
  return { position: String(position), summary: String(summary) }
}
