/**
 * Keeps the tallies right with no transaction, at a cost that follows changes and not the number of letters.
 *
 * A letter's row says how it was last counted, and is in the index `uncounted` while that is out of date. A batch of
 * such differences is first written to the one journal, then added to the tallies, then marked on the rows. Every step
 * carries the batch's number and so happens once, whoever repeats it; and no batch starts before the last is finished.
 */
import pMap from 'p-map'
import { isCounted, isLetter, type LetterRow } from '../../store/letter.ts'
import { SHARDS, uncountedShelf } from '../../store/letter-index.ts'
import { changeRow, type RowKey } from '../../store/message-rows.ts'
import { AT_ONCE, type Deadline, type Desk } from '../desk.ts'
import { groupedBy, jsonBytes, portions } from '../portions.ts'
import { nameOf, readLetters } from '../query/rows.ts'
import { records, type Seen } from '../records.ts'
import { scan } from '../shelves.ts'
import { countsAfter, dayAfter, emptyGroup, groupAfter, type Move, moveOf } from './moves.ts'
import { consumerTallies, dayName, dayTallies, groupTallies, NO_LETTERS, type Tally } from './tallies.ts'

interface Journal {
  batch: number
  /** Empty once the batch is finished. */
  moves: Move[]
}

const journals = records<Journal>('journal')
const JOURNAL = 'tallies'
const BATCH_LETTERS = 400
const BATCH_BYTES = 300_000

/** False if time ran out first. */
export async function catchUp(desk: Desk, deadline: Deadline): Promise<boolean> {
  let journal = await finishedJournal(desk)
  const uncounted = scan(desk, { index: 'uncounted', shelves: SHARDS.map(uncountedShelf), expected: BATCH_LETTERS })
  for await (const entries of portions(uncounted, BATCH_LETTERS)) {
    let keys = entries.map(({ summary }): RowKey => JSON.parse(summary))
    while (keys.length > 0) {
      // The rows are read after the journal, so a write to the journal proves that nobody has counted them since.
      const rows = (await readLetters(desk, keys)).filter(({ letter }) => !isCounted(letter))
      const { value: moves } = await portions(rows.map(moveOf), BATCH_BYTES, jsonBytes).next()
      if (!moves) break
      if (deadline()) return false
      const begun = await journals.replace(desk, journal, { batch: journal.value.batch + 1, moves })
      journal = (begun && (await finish(desk, begun, rows))) ?? (await finishedJournal(desk))
      keys = begun ? rows.slice(moves.length) : rows
    }
  }
  return true
}

async function finishedJournal(desk: Desk): Promise<Seen<Journal>> {
  const journal = (await journals.read(desk, JOURNAL)) ?? { name: JOURNAL, value: { batch: 0, moves: [] } }
  const { moves } = journal.value
  if (moves.length === 0) return journal
  // If another invocation closed it first, this revision is old, and the next batch will lose its race and look again.
  return (await finish(desk, journal, await readLetters(desk, moves))) ?? journal
}

async function finish(desk: Desk, journal: Seen<Journal>, rows: LetterRow[]): Promise<Seen<Journal> | undefined> {
  const { batch, moves } = journal.value
  await addToTallies(desk, journal.value)
  const standings = new Map(moves.map((move) => [nameOf(move), move.to]))
  const mark = (seen: LetterRow) =>
    changeRow(desk, seen, (row) => {
      const standing = standings.get(nameOf(row))
      if (!standing || !isLetter(row) || (row.letter.counted?.batch ?? 0) >= batch) return undefined
      return { ...row, letter: { ...row.letter, counted: { ...standing, batch } } }
    })
  await pMap(rows, mark, AT_ONCE)
  return journals.replace(desk, journal, { batch, moves: [] })
}

async function addToTallies(desk: Desk, { batch, moves }: Journal): Promise<void> {
  async function add<Value extends Tally, Change>(
    kind: ReturnType<typeof records<Value>>,
    changes: Map<string, Change[]>,
    empty: (name: string) => Value | undefined,
    after: (before: Value, changes: Change[]) => Value,
  ) {
    const stored = await kind.readMany(desk, [...changes.keys()])
    const addOne = async ([name, own]: [string, Change[]]) => {
      const value = stored.get(name)?.value ?? empty(name)
      if (!value) return
      const seen = { name, revision: stored.get(name)?.revision, value }
      await kind.change(desk, seen, (before) => (before.batch < batch ? { ...after(before, own), batch } : undefined))
    }
    await pMap(changes, addOne, AT_ONCE)
  }

  const groups = moves.flatMap(({ from, to }) => [to.group, from?.group ?? to.group])
  const deaths = moves.flatMap(({ consumer, deaths }) => deaths.map((death) => ({ ...death, consumer })))
  const newGroups = new Map(moves.map((move) => [move.group.id, emptyGroup(move)]))
  await Promise.all([
    add(
      consumerTallies,
      groupedBy(moves, ({ consumer }) => consumer),
      () => ({ batch: 0, letters: NO_LETTERS }),
      (before, own) => ({ ...before, letters: countsAfter(before.letters, own) }),
    ),
    add(groupTallies, new Map(groups.map((id) => [id, moves])), (id) => newGroups.get(id), groupAfter),
    add(
      dayTallies,
      groupedBy(deaths, ({ consumer, at }) => dayName(consumer, at)),
      () => ({ batch: 0, slots: {} }),
      dayAfter,
    ),
  ])
}
