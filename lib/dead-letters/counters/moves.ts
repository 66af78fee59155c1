import type { FailureClass } from '../../policy/classes.ts'
import { DAY } from '../../settings.ts'
import { type LetterRow, type Standing, standingOf } from '../../store/letter.ts'
import type { LetterGroup } from '../../store/letter-group.ts'
import type { RowKey } from '../../store/message-rows.ts'
import type { Counts } from '../protocol.ts'
import { type DayTally, type GroupTally, NO_LETTERS, type Sightings, SLOT_MS, unsettledIn } from './tallies.ts'

/** How a letter has changed since it was last counted. */
export interface Move extends RowKey {
  from?: Standing
  to: Standing
  group: LetterGroup
  deaths: Death[]
}

export interface Death {
  at: number
  class: FailureClass
  version?: string
}

const MOST_VERSIONS = 10

export function moveOf({ consumer, id, letter }: LetterRow): Move {
  const uncounted = letter.deaths - (letter.counted?.deaths ?? 0)
  const deaths = letter.history.flatMap(({ event, at, class: failureClass, consumerVersion: version }) =>
    event === 'died' && failureClass ? [{ at, class: failureClass, version }] : [],
  )
  const from = letter.counted
  return {
    consumer,
    id,
    from,
    to: standingOf(letter),
    group: letter.group,
    deaths: uncounted ? deaths.slice(-uncounted) : [],
  }
}

/** With `group`, only what enters or leaves that group counts. */
export function countsAfter(before: Counts, moves: Move[], group?: string): Counts {
  const counts = { ...before }
  for (const { from, to } of moves) {
    if (from && from.group === (group ?? from.group)) counts[from.status]--
    if (to.group === (group ?? to.group)) counts[to.status]++
  }
  return counts
}

export function emptyGroup({ consumer, group }: Move): GroupTally {
  return { ...group, consumer, batch: 0, letters: NO_LETTERS, firstSeen: 0, lastSeen: 0, versions: [] }
}

export function groupAfter(before: GroupTally, moves: Move[]): GroupTally {
  const letters = countsAfter(before.letters, moves, before.id)
  const deaths = moves.flatMap(({ to, deaths }) => (to.group === before.id ? deaths.slice(-1) : []))
  if (deaths.length === 0) return { ...before, letters }
  // A fault that comes back is a new outbreak: "since when" must not answer with last year's.
  const outbreak = unsettledIn(before.letters) > 0 ? before : undefined
  const versions = new Map(outbreak?.versions.map((seen) => [seen.version, seen]))
  let span: Sightings | undefined = outbreak
  for (const { at, version } of deaths) {
    span = widened(span, at)
    if (version) versions.set(version, { version, ...widened(versions.get(version), at) })
  }
  const inOrder = [...versions.values()].sort((a, b) => a.firstSeen - b.firstSeen)
  inOrder.splice(1, Math.max(inOrder.length - MOST_VERSIONS, 0))
  return { ...before, ...span, letters, versions: inOrder }
}

function widened(span: Sightings | undefined, at: number): Sightings {
  return { firstSeen: Math.min(span?.firstSeen ?? at, at), lastSeen: Math.max(span?.lastSeen ?? at, at) }
}

export function dayAfter(before: DayTally, deaths: Death[]): DayTally {
  const slots = { ...before.slots }
  for (const death of deaths) {
    const slot = Math.floor((death.at % DAY) / SLOT_MS)
    slots[slot] = { ...slots[slot], [death.class]: (slots[slot]?.[death.class] ?? 0) + 1 }
  }
  return { ...before, slots }
}
