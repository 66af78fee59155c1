import pMap from 'p-map'
import { deleteOriginal } from '../../store/archive.ts'
import type { MessageRow } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import { waitingListOf } from '../../store/waiting.ts'
import { chunks } from '../chunks.ts'
import { AT_ONCE, type Deadline, type OperatorContext, ownersNamed } from '../context.ts'
import { readManyRows } from '../query/rows.ts'
import { waitingOn } from '../query/waiting.ts'

/**
 * Deletes the bodies of messages that waited in the archive and then finished. They never became letters, so nothing
 * else would show or erase them. False if time ran out.
 */
export async function deleteFinished(context: OperatorContext, deadline: Deadline): Promise<boolean> {
  const isFinished = (row: MessageRow) => waitingListOf(row) === 'finished'
  async function remove(seen: MessageRow): Promise<void> {
    await deleteOriginal(context, seen)
    await changeRow(context, seen, (row) => (isFinished(row) ? { ...row, archived: false } : undefined))
  }
  for (const consumer of ownersNamed(context)) {
    for await (const entries of chunks(waitingOn(context, consumer, 'finished'), 1000)) {
      if (deadline()) return false
      await pMap((await readManyRows(context, entries)).filter(isFinished), remove, AT_ONCE)
    }
  }
  return true
}
