import pMap from 'p-map'
import { isLetter, type LetterRow } from '../../store/letter.ts'
import type { MessageRow } from '../../store/message-row.ts'
import { type RowKey, readRows } from '../../store/message-rows.ts'
import { type ListedRow, listedRowOf } from '../../store/waiting.ts'
import { chunks } from '../chunks.ts'
import type { Deadline, OperatorContext } from '../context.ts'

export const KEYS_PER_READ = 100
export const ROWS_AT_ONCE = 1000

export function nameOf({ consumer, id }: RowKey): string {
  return `${consumer}#${id}`
}

/** Those that exist, in the order of the keys. */
export async function readManyRows(context: OperatorContext, keys: RowKey[]): Promise<MessageRow[]> {
  const found = await pMap(chunks(keys, KEYS_PER_READ), (some) => readRows(context, some), { concurrency: 10 })
  const rows = new Map(found.flat().map((row) => [nameOf(row), row]))
  return keys.flatMap((key) => rows.get(nameOf(key)) ?? [])
}

/** Those that are letters, by `nameOf`. */
export async function lettersByName(context: OperatorContext, keys: RowKey[]): Promise<Map<string, LetterRow>> {
  return new Map((await readLetters(context, keys)).map((row) => [nameOf(row), row]))
}

/** Those that are letters, in the order of the keys. */
export async function readLetters(context: OperatorContext, keys: RowKey[]): Promise<LetterRow[]> {
  return (await readManyRows(context, keys)).filter(isLetter)
}

/** Those that have failed, letters or not, in the order of the keys. */
export async function readListed(context: OperatorContext, keys: RowKey[]): Promise<ListedRow[]> {
  return (await readManyRows(context, keys)).flatMap((row) => listedRowOf(row) ?? [])
}

/**
 * Reads the rows of a list a thousand at a time, and gives them to `work`. An index entry may be out of date, so `work`
 * must check each row. False if time ran out first.
 */
export async function inPagesOfRows<Entry extends RowKey>(
  context: OperatorContext,
  { entries, isWanted = () => true }: { entries: AsyncIterable<Entry>; isWanted?(entry: Entry): boolean },
  deadline: Deadline,
  work: (rows: MessageRow[]) => Promise<unknown>,
): Promise<boolean> {
  for await (const page of chunks(entries, ROWS_AT_ONCE)) {
    if (deadline()) return false
    await work(await readManyRows(context, page.filter(isWanted)))
  }
  return true
}
