import { SECOND } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'
import { collect } from '../collect/collect.ts'
import { type Desk, ownersNamed } from '../desk.ts'
import { portions } from '../portions.ts'
import type { Intake } from '../protocol.ts'
import { Refusal } from '../refusal.ts'
import { readLetters } from './rows.ts'

/** Keeps what `keep` makes of each letter, so that ten thousand rows are never in memory. Refuses an unknown id. */
export async function lettersById<Kept>(desk: Desk, ids: string[], keep: (row: LetterRow) => Kept) {
  const missing = new Set(ids)
  const letters: Kept[] = []
  async function look(): Promise<void> {
    for await (const some of portions([...missing], 1000)) {
      const keys = ownersNamed(desk).flatMap((consumer) => some.map((id) => ({ consumer, id })))
      const rows = await readLetters(desk, keys)
      // A letter that has moved has a row under each consumer, and the latest generation is the letter.
      for (const row of rows.sort((a, b) => b.generation - a.generation)) {
        if (missing.delete(row.id)) letters.push(keep(row))
      }
    }
  }

  const { intake } = await collect(desk, { deadline: desk.deadline(2 * SECOND) })
  await look()
  if (missing.size === 0) return { letters, intake }
  const again = await collect(desk, { deadline: desk.deadline(12 * SECOND), thorough: true })
  await look()
  if (missing.size > 0) throw noSuchLetter([...missing], again.intake)
  return { letters, intake: { ...again.intake, collected: intake.collected + again.intake.collected } }
}

export async function letterById(desk: Desk, id: string): Promise<LetterRow> {
  const { letters, intake } = await lettersById(desk, [id], (row) => row)
  if (!letters[0]) throw noSuchLetter([id], intake)
  return letters[0]
}

function noSuchLetter([first, ...others]: string[], { left, problems }: Intake): Refusal {
  const which = others.length > 0 ? `"${first}", nor ${others.length} more of those ids` : `"${first}"`
  const advice =
    left > 0 || problems.length > 0
      ? ['It may still be in a DLQ: ask again to collect more.', ...problems].join(' ')
      : 'A letter has the id that SQS first gave the message. {"action":"list"} shows them.'
  return new Refusal(`There is no letter ${which}. ${advice}`, 'NoSuchLetter')
}
