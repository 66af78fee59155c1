import { pMapIterable } from 'p-map'
import { SECOND } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'
import { positionOf } from '../../store/letter-index.ts'
import type { Desk } from '../desk.ts'
import { jsonBytes, MOST_PAYLOAD_BYTES } from '../portions.ts'
import type { ListRequest } from '../protocol.ts'
import { cursorAt, positionIn } from '../shelves.ts'
import { type Filter, nextMatches, rowMatches } from './filter.ts'
import { readLetters } from './rows.ts'

/** One page of what `describe` makes of each letter. It ends early when it runs out of time or of room. */
export async function pageOfLetters<Described>(
  desk: Desk,
  filter: Filter,
  { limit = 50, next, order }: ListRequest,
  describe: (row: LetterRow) => Described | Promise<Described>,
): Promise<{ letters: Described[]; next?: string }> {
  const from = { after: positionIn(next), descending: order !== 'oldest', expected: limit }
  const { candidates, goOnFrom } = await nextMatches(desk, filter, from, desk.deadline(18 * SECOND))
  const rows = (await readLetters(desk, candidates)).filter((row) => rowMatches(row, filter))
  const described = pMapIterable(rows, async (row) => ({ row, letter: await describe(row) }), { concurrency: 16 })
  const letters: Described[] = []
  let room = MOST_PAYLOAD_BYTES
  let passed: string | undefined
  for await (const { row, letter } of described) {
    room -= jsonBytes(letter)
    if (room < 0 && passed) return { letters, next: cursorAt(passed) }
    letters.push(letter)
    passed = positionOf(row)
  }
  return { letters, next: cursorAt(goOnFrom) }
}
