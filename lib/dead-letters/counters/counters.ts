import type { FailureClass } from '../../policy/classes.ts'
import { DAY, MINUTE } from '../../settings.ts'
import type { LetterGroup } from '../../store/letter-group.ts'
import { positionAt, shardOf } from '../../store/letter-index.ts'
import type { Counts } from '../api/fields.ts'
import { records } from '../records.ts'

export interface Counter {
  /** The latest batch of moves that it includes. */
  batch: number
}

export interface TimeSpan {
  firstSeen: number
  lastSeen: number
}

export interface ConsumerCounter extends Counter {
  letters: Counts
}

export interface GroupCounter extends ConsumerCounter, LetterGroup, TimeSpan {
  consumer: string
  versions: (TimeSpan & { version: string })[]
  /** The latest arrivals with no quiet hour between them. */
  burst?: TimeSpan & { letters: number }
  /** The first death of the letters from before the outbreak that `firstSeen` dates. */
  earliest?: number
}

export interface DayCounter extends Counter {
  /** By the number of the slot within the day. */
  slots: Record<number, Partial<Record<FailureClass, number>>>
}

export const SLOT_MS = 5 * MINUTE
export const NO_LETTERS: Counts = { open: 0, replaying: 0, resolved: 0, discarded: 0 }

export const consumerCounters = records<ConsumerCounter>('consumer')
export const dayCounters = records<DayCounter>('day')

export const groupCounters = records<GroupCounter>('group', ({ id, letters, lastSeen }) => {
  // Every letter that it had has since died of something else.
  if (isEmpty(letters)) return undefined
  const partition = groupPartition(unsettledIn(letters) === 0, shardOf(id))
  return { shelf: partition, position: `${positionAt(lastSeen)}#${id}#${unsettledIn(letters)}`, summary: id }
})

/** How many unsettled letters a group has, by its place in the index. The first release did not put that there. */
export function groupSizeAt(position: string): number | undefined {
  const size = position.split('#')[2]
  return size === undefined ? undefined : Number(size)
}

export function groupPartition(settled: boolean, shard: number): string {
  return `:groups#${settled ? 'settled' : 'unsettled'}#${shard}`
}

export function dayName(consumer: string, time: number): string {
  return `${consumer}#${Math.floor(time / DAY)}`
}

export function unsettledIn({ open, replaying }: Counts): number {
  return open + replaying
}

export function isEmpty(letters: Counts): boolean {
  return Object.values(letters).every((count) => count === 0)
}
