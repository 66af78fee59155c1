import pMap from 'p-map'
import { isLetter, type LetterRow } from '../../store/letter.ts'
import { type RowKey, readRows } from '../../store/message-rows.ts'
import { chunks } from '../chunks.ts'
import type { OperatorContext } from '../context.ts'

export const KEYS_PER_READ = 100

export function nameOf({ consumer, id }: RowKey): string {
  return `${consumer}#${id}`
}

/** Those that are letters, by `nameOf`. */
export async function lettersByName(context: OperatorContext, keys: RowKey[]): Promise<Map<string, LetterRow>> {
  const found = await pMap(chunks(keys, KEYS_PER_READ), (some) => readRows(context, some), { concurrency: 10 })
  const letters = found.flat().filter(isLetter)
  return new Map(letters.map((row) => [nameOf(row), row]))
}

/** Those that are letters, in the order of the keys. */
export async function readLetters(context: OperatorContext, keys: RowKey[]): Promise<LetterRow[]> {
  const letters = await lettersByName(context, keys)
  return keys.flatMap((key) => letters.get(nameOf(key)) ?? [])
}
