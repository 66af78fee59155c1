import type { BodiesRead, Intake } from '../operator/protocol.ts'
import { EXIT } from './exit.ts'
import { type Terminal, toned } from './terminal.ts'
import { count } from './text.ts'

/** Says what an answer leaves out, and gives the exit code that goes with it. */
export function noteIntake(terminal: Terminal, { left, problems }: Intake, { unread }: BodiesRead = {}): number {
  const missing = `The DLQs still hold about ${count(left, 'letter')}, not included here. Run this again to collect more.`
  const notes = [...problems]
  if (left > 0) notes.push(missing)
  if (unread) {
    notes.push(
      `${count(unread, 'message')} could not be read (held on a queue, compressed or expired), and may contain the text.`,
    )
  }
  terminal.note(notes.map((text) => toned('yellow', text)))
  return problems.length > 0 || unread ? EXIT.attention : EXIT.ok
}

/** What two pages of a search by `contains` have read together. */
export function addRead(before: BodiesRead, page: BodiesRead): BodiesRead {
  const add = (a?: number, b?: number) => (b === undefined ? a : (a ?? 0) + b)
  return { searched: add(before.searched, page.searched), unread: add(before.unread, page.unread) }
}
