/** Cuts an answer into pages. */

import { MAX_PAYLOAD_BYTES } from './chunks.ts'
import { RequestError } from './request-error.ts'

interface PageRules<Entry> {
  limit?: number
  /** False for an entry that is passed over. */
  isListed?(entry: Entry): boolean
  /** What a listed entry adds to the answer, which must fit in Lambda's. */
  bytesOf?(entry: Entry): number
  /** A full page ends at once, where it is costly to look for one more listed entry. */
  isCostly?: boolean
  /** Is told of each entry that the page has passed, listed or not. True ends the page there, as when time is up. */
  endsAfter?(entry: Entry): boolean
}

/** The entries of one page, and the position to go on from if there may be more. A page passes at least one entry. */
export async function cutPage<Entry extends { position: string }>(
  entries: Iterable<Entry> | AsyncIterable<Entry>,
  { limit, isListed = () => true, bytesOf, isCostly, endsAfter }: PageRules<Entry>,
): Promise<{ listed: Entry[]; goOnFrom?: string }> {
  const listed: Entry[] = []
  let room = MAX_PAYLOAD_BYTES
  let passed: string | undefined
  for await (const entry of entries) {
    const wanted = isListed(entry)
    if (wanted) room -= bytesOf?.(entry) ?? 0
    const isFull = listed.length === limit || room < 0
    if (passed && isFull && (wanted || isCostly)) return { listed, goOnFrom: passed }
    if (wanted) listed.push(entry)
    passed = entry.position
    if (endsAfter?.(entry)) return { listed, goOnFrom: passed }
  }
  return { listed }
}

export function byPosition(a: { position: string }, b: { position: string }): number {
  return a.position < b.position ? -1 : 1
}

/** Adds the name to the set, and says whether it was new. */
export function isFirstIn(names: Set<string>, name: string): boolean {
  return names.size < names.add(name).size
}

export function cursorAt(position: string | undefined): string | undefined {
  return position && Buffer.from(position).toString('base64url')
}

export function positionIn(cursor: string | undefined): string | undefined {
  if (cursor === undefined) return undefined
  const position = Buffer.from(cursor, 'base64url').toString()
  if (/^\d{15}#[\x21-\x7e]{1,200}$/.test(position)) return position
  throw new RequestError('"next" is not one that this function gave. Copy it from the page before, or leave it out.')
}
