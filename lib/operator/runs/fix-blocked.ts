/** A blocked message is not sent, since it must keep its place. Its row is given the fix, which then runs in its turn. */

import { deleteArchived } from '../../store/archive.ts'
import { type MessageRow, needsLetter } from '../../store/message-row.ts'
import { changeRow } from '../../store/message-rows.ts'
import { waitingListOf } from '../../store/waiting.ts'
import { inLanes } from '../chunks.ts'
import { nameOf, readManyRows } from '../table/rows.ts'
import type { RunContext } from './lease.ts'
import { leave, type Staged } from './state.ts'

const TOO_LATE = { outcome: 'wrong-status', reason: 'It is no longer blocked.' } as const

/** Takes the place of `act`, and can likewise be repeated after a crash. */
export async function fixBlocked(run: RunContext, wave: Staged[]) {
  const { context, runId, spec, progress } = run
  const rows = new Map((await readManyRows(context, wave)).map((row) => [nameOf(row), row]))
  const isTaken = (row: MessageRow) => row.fix?.runIds.includes(runId)

  async function fix({ edit }: Staged, seen: MessageRow): Promise<boolean> {
    const row = await changeRow(context, seen, (current) => {
      // With a start mark, its turn has come.
      if (isTaken(current) || waitingListOf(current) !== 'blocked' || current.mark) return undefined
      const { edits = [], force, runIds = [] } = current.fix ?? {}
      return {
        ...current,
        // The fix may have changed whose message it is, and an erasure must find it before it runs.
        cause: current.cause && { ...current.cause, subject: edit?.subject ?? current.cause.subject },
        fix: { edits: edit ? [...edits, edit.name] : edits, force: force || spec.force, runIds: [...runIds, runId] },
      }
    })
    // The fix was archived first. If the message has been cleaned up since, nothing else would delete that.
    if (row.erased || !(row.archived || row.letter || needsLetter(row))) await deleteArchived(context, row)
    return isTaken(row) === true
  }

  const done = new Set<Staged>()
  const [failure] = await inLanes(wave, nameOf, async (staged) => {
    const seen = rows.get(nameOf(staged))
    if (seen && (await fix(staged, seen))) progress.taken++
    else leave(progress, { id: staged.id, consumer: staged.consumer, ...TOO_LATE })
    done.add(staged)
  })
  return { remaining: wave.filter((staged) => !done.has(staged)), failure }
}
