import { SECOND } from '../../settings.ts'
import { positionAt, SHARDS } from '../../store/letter-index.ts'
import {
  type GroupTally,
  groupShelf,
  groupSizeAt,
  groupTallies,
  NO_LETTERS,
  type Sightings,
  unsettledIn,
} from '../counters/tallies.ts'
import type { Desk } from '../desk.ts'
import { portions } from '../portions.ts'
import type { Group, GroupsRequest } from '../protocol.ts'
import { cursorAt, positionIn, type Shelved, scan } from '../shelves.ts'
import { timeOf } from '../wording.ts'
import { KEYS_PER_READ } from './rows.ts'

export async function pageOfGroups(desk: Desk, request: GroupsRequest) {
  const { where = {}, settled = false, order = 'largest', limit = 50, next } = request
  const deadline = desk.deadline(18 * SECOND)
  const shelves = SHARDS.map((shard) => groupShelf(settled, shard))
  const below = positionIn(next)
  const entries =
    order === 'latest' || settled
      ? scan(desk, { index: 'letters', shelves, below, descending: true, expected: 200 })
      : await largestFirst(desk, shelves, below)
  const isWanted = (tally: GroupTally) =>
    (unsettledIn(tally.letters) === 0) === settled &&
    tally.consumer === (where.consumer ?? tally.consumer) &&
    tally.class === (where.class ?? tally.class)
  // A group moves with each death, and for a moment the index may show it in both places.
  const groups = new Map<string, Group>()
  let passed: string | undefined
  for await (const some of portions(entries, KEYS_PER_READ)) {
    const tallies = await groupTallies.readMany(
      desk,
      some.map(({ summary }) => summary),
    )
    for (const { position, summary: id } of some) {
      const tally = tallies.get(id)?.value
      const isNew = tally && isWanted(tally) && !groups.has(id)
      if (isNew ? groups.size === limit : passed && deadline()) {
        return { groups: [...groups.values()], next: cursorAt(passed) }
      }
      if (isNew) groups.set(id, groupOf(tally))
      passed = position
    }
  }
  return { groups: [...groups.values()], next: undefined }
}

/** The index is in order of time, so this reads all its entries, which are small, and gives them positions by size. */
async function largestFirst(desk: Desk, shelves: string[], below = '~'): Promise<Shelved[]> {
  const latest = new Map<string, string>()
  for await (const { position, summary: id } of scan(desk, { index: 'letters', shelves, expected: 2000 })) {
    latest.set(id, position)
  }
  const unsized = [...latest].flatMap(([id, position]) => (groupSizeAt(position) === undefined ? [id] : []))
  const tallies = await groupTallies.readMany(desk, unsized)
  return [...latest]
    .map(([id, position]) => {
      const size = groupSizeAt(position) ?? unsettledIn(tallies.get(id)?.value.letters ?? NO_LETTERS)
      return { position: `${positionAt(size)}#${position}`, summary: id }
    })
    .filter(({ position }) => position < below)
    .sort((a, b) => (a.position < b.position ? 1 : -1))
}

function groupOf(tally: GroupTally): Group {
  const { id, consumer, error, letters } = tally
  const versions = tally.versions.map((seen) => ({ version: seen.version, ...spanOf(seen) }))
  const earliest = tally.earliest === undefined ? undefined : timeOf(tally.earliest)
  const count = unsettledIn(letters)
  return { id, consumer, class: tally.class, error, count, letters, ...spanOf(tally), earliest, versions }
}

function spanOf({ firstSeen, lastSeen }: Sightings) {
  return { firstSeen: timeOf(firstSeen), lastSeen: timeOf(lastSeen) }
}
