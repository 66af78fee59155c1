import pMap from 'p-map'
import { isLetter, type LetterRow } from '../../store/letter.ts'
import type { MessageRow } from '../../store/message-row.ts'
import { type RowKey, readRows } from '../../store/message-rows.ts'
import { type ListedRow, listedRowOf } from '../../store/waiting.ts'
import { chunks } from '../chunks.ts'
import type { OperatorContext } from '../context.ts'

export const KEYS_PER_READ = 100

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
  const letters = (await readManyRows(context, keys)).filter(isLetter)
  return new Map(letters.map((row) => [nameOf(row), row]))
}

/** Those that are letters, in the order of the keys. */
export async function readLetters(context: OperatorContext, keys: RowKey[]): Promise<LetterRow[]> {
  return (await readManyRows(context, keys)).filter(isLetter)
}

/** Those that have failed, letters or not, in the order of the keys. */
export async function readListed(context: OperatorContext, keys: RowKey[]): Promise<ListedRow[]> {
  return (await readManyRows(context, keys)).flatMap((row) => listedRowOf(row) ?? [])
}
