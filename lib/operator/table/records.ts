import type { Item } from '../../aws/dynamodb.ts'
import { compareAndSet, type RowType, readMany, readOne, writeIfUnchanged } from '../../store/rows.ts'
import { chunks } from '../chunks.ts'
import type { OperatorContext } from '../context.ts'
import { type IndexItem, noteWritten } from './indexes.ts'
import { KEYS_PER_READ } from './rows.ts'

/** A value as it was read. Without a revision, it is not in the table yet. */
export interface Seen<Value> {
  name: string
  revision?: string
  value: Value
}

/**
 * One kind of row that the replay function keeps for itself, written only by compare-and-set. Its key starts with a
 * colon, which no consumer's does. `indexKeys` gives its place in the index `letters`, if it has one.
 */
export function records<Value>(kind: string, indexKeys?: (value: Value) => Item | undefined) {
  const keyOf = (name: string) => `:${kind}#${name}`

  const type: RowType<Seen<Value>> = {
    keyOf: ({ name }) => keyOf(name),
    itemOf: ({ value }) => ({ value: JSON.stringify(value), ...indexKeys?.(value) }),
    rowOf: ({ pk, value }) => ({ name: String(pk).slice(keyOf('').length), value: JSON.parse(String(value)) }),
  }

  function noted<Row extends Seen<Value> | undefined>(context: OperatorContext, written: Row): Row {
    const place = written && indexKeys?.(written.value)
    if (place) noteWritten(context, place)
    return written
  }

  return {
    read: (context: OperatorContext, name: string) => readOne(context, type, keyOf(name)),

    /** Those that exist, by name. */
    async readMany(context: OperatorContext, names: string[]): Promise<Map<string, Seen<Value>>> {
      return new Map((await readMany(context, type, names.map(keyOf))).map((seen) => [seen.name, seen]))
    },

    /** The rows that these index entries stand for, in their order. An entry's summary is its row's name. */
    async *listed(context: OperatorContext, entries: Iterable<IndexItem> | AsyncIterable<IndexItem>) {
      for await (const some of chunks(entries, KEYS_PER_READ)) {
        const names = some.map(({ summary }) => summary)
        const rows = await this.readMany(context, names)
        yield* some.flatMap(({ position, summary }) => {
          const seen = rows.get(summary)
          return seen ? [{ position, seen }] : []
        })
      }
    },

    /** Nothing, if another writer got there first. */
    async replace(
      context: OperatorContext,
      seen: Omit<Seen<Value>, 'value'>,
      value: Value,
    ): Promise<Seen<Value> | undefined> {
      return noted(context, await writeIfUnchanged(context, type, { ...seen, value }))
    },

    /** See `compareAndSet`. */
    async change(context: OperatorContext, seen: Seen<Value>, changed: (value: Value) => Value | undefined) {
      const row = await compareAndSet(context, type, seen, (current) => {
        const value = changed(current.value)
        return value === undefined ? undefined : { ...current, value }
      })
      return row === seen ? row : noted(context, row)
    },
  }
}
