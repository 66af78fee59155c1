/**
 * An index from a message's content to the letters that were replayed to a watched queue with that content.
 * A replay adds to it before each send. The collector reads it to find the letters whose replay a message may be.
 */
import { batcher } from '../../aws/batcher.ts'
import { DAY, QUEUE_RETENTION_MS, rowPrefix, SECOND } from '../../settings.ts'
import type { LetterRow } from '../../store/letter.ts'
import { compareAndSet, type RowType, readMany } from '../../store/rows.ts'
import type { OperatorContext } from '../context.ts'
import { readLetters } from '../table/rows.ts'

interface SentLetters {
  pk: string
  revision?: string
  /** Several letters can have the same content. */
  ids: string[]
  expiresAt: number
}

/** The most letters that a run has in flight at once. */
const MAX_IDS = 1000
/** A message may spend the longest retention period in its queue, and then another in the DLQ. */
const KEPT_MS = 2 * QUEUE_RETENTION_MS + DAY

const SENT_LETTERS: RowType<SentLetters> = {
  keyOf: ({ pk }) => pk,
  itemOf: ({ ids, expiresAt }) => ({ ids: JSON.stringify(ids), expiresAt }),
  rowOf: ({ pk, ids, expiresAt }) => ({ pk: String(pk), ids: JSON.parse(String(ids)), expiresAt: Number(expiresAt) }),
}

const keyOf = (consumer: string, identity: string) => `${rowPrefix(consumer)}sent#${identity}`

/** Returns a function that adds one letter. Letters with the same content share a write, so that they do not race. */
export function sentLetterNotes(context: OperatorContext, consumer: string) {
  const writers = new Map<string, (id: string) => Promise<unknown>>()

  function writerFor(pk: string) {
    return batcher<string>({ entries: MAX_IDS, bytes: 0, requests: 1 }, async (added) => {
      const expiresAt = Math.ceil((context.host.now() + KEPT_MS) / SECOND)
      await compareAndSet(context, SENT_LETTERS, { pk, ids: [], expiresAt }, (row) => {
        return { ...row, ids: [...new Set([...added, ...row.ids])].slice(0, MAX_IDS), expiresAt }
      })
      return []
    })
  }

  return (identity: string, id: string) => {
    const write = writers.get(identity) ?? writerFor(keyOf(consumer, identity))
    writers.set(identity, write)
    return write(id)
  }
}

/** Reads the letters that were sent with any of these contents, and returns a lookup by content. */
export async function readSentLetters(context: OperatorContext, consumer: string, identities: string[]) {
  const pks = identities.map((identity) => keyOf(consumer, identity))
  const notes = new Map((await readMany(context, SENT_LETTERS, pks)).map(({ pk, ids }) => [pk, new Set(ids)]))
  const keys = [...notes.values()].flatMap((ids) => Array.from(ids, (id) => ({ consumer, id })))
  const rows = await readLetters(context, keys)
  return (identity: string): LetterRow[] => rows.filter(({ id }) => notes.get(keyOf(consumer, identity))?.has(id))
}
