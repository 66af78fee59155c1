import { SECOND } from '../../settings.ts'
import { SHARDS } from '../../store/letter-index.ts'
import { type GroupTally, groupShelf, groupTallies, type Sightings, unsettledIn } from '../counters/tallies.ts'
import type { Desk } from '../desk.ts'
import { portions } from '../portions.ts'
import type { Group, GroupsRequest } from '../protocol.ts'
import { cursorAt, positionIn, scan } from '../shelves.ts'
import { timeOf } from '../wording.ts'
import { KEYS_PER_READ } from './rows.ts'

export async function pageOfGroups(desk: Desk, { where = {}, settled = false, limit = 50, next }: GroupsRequest) {
  const deadline = desk.deadline(18 * SECOND)
  const shelves = SHARDS.map((shard) => groupShelf(settled, shard))
  const entries = scan(desk, { index: 'letters', shelves, below: positionIn(next), descending: true, expected: 200 })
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

function groupOf(tally: GroupTally): Group {
  const { id, consumer, error, letters } = tally
  const versions = tally.versions.map((seen) => ({ version: seen.version, ...spanOf(seen) }))
  return { id, consumer, class: tally.class, error, count: unsettledIn(letters), letters, ...spanOf(tally), versions }
}

function spanOf({ firstSeen, lastSeen }: Sightings) {
  return { firstSeen: timeOf(firstSeen), lastSeen: timeOf(lastSeen) }
}
