/** When a message was on which list, so that a change can take exactly the messages that an operator was shown. */

import { isSent } from './letter.ts'
import { firstFailureOf, type Listing, type MessageRow } from './message-row.ts'
import { type ListedRow, listedRowOf, waitingListOf } from './waiting.ts'

/** A message that has moved more often than this since it was shown is taken as not shown. */
const MAX_MOVES = 6

/** Empty for a message that no search finds. */
function listOf(row: MessageRow): string {
  if (row.letter) return isSent(row.letter) ? 'sent' : row.letter.status
  const list = waitingListOf(row) ?? ''
  return list === 'parked' ? 'retrying' : list
}

/** Releases up to 0.2 record no moves, so the latest one that they made is dated from the history. */
export function listingOf(listed: MessageRow | ListedRow): Listing {
  const row = 'standIn' in listed ? { ...listed, letter: undefined } : listed
  const at = row.letter?.history.at(-1)?.at ?? firstFailureOf(row) ?? row.cause?.at ?? 0
  return movedTo(row.listing ?? { moves: [] }, listOf(row), at)
}

/** `changed`, with what it changes about how the row `before` is listed. */
export function withListing(before: MessageRow, changed: MessageRow, now: number): MessageRow {
  const listing = movedTo(listingOf(before), listOf(changed), now)
  if (listing.moves.length === 0) return changed
  const isNewFailure = listOf(before) !== '' && failureOf(before) !== failureOf(changed)
  return { ...changed, listing: isNewFailure ? { ...listing, failureChangedAt: now } : listing }
}

function movedTo(listing: Listing, list: string, at: number): Listing {
  if (list === (listing.moves.at(-1)?.list ?? '')) return listing
  return { ...listing, moves: [...listing.moves, { at, list }].slice(-MAX_MOVES) }
}

function failureOf(row: MessageRow): string {
  return `${listedRowOf(row)?.letter.group.id} ${row.cause?.consumerVersion}`
}

export function listAt({ moves }: Listing, time: number): string {
  return moves.findLast(({ at }) => at <= time)?.list ?? ''
}
