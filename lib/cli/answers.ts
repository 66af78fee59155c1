/** Reads the replay function's answers: their pages, and what they leave out. */
import type { BodiesRead, Intake, Page } from '../operator/protocol.ts'
import { EXIT } from './exit.ts'
import { type Terminal, toned } from './terminal.ts'
import { count } from './text.ts'

/**
 * One answer made of many pages. `ask` is given what has been read so far, which has the `next` to ask for, and `add`
 * joins a further page to that.
 */
export async function readPages<Answer extends Page & BodiesRead>(
  ask: (soFar?: Answer) => Promise<Answer>,
  add: (soFar: Answer, page: Answer) => Answer,
  wantsMore: (soFar: Answer) => boolean = () => true,
): Promise<Answer> {
  let whole = await ask()
  while (whole.next && wantsMore(whole)) {
    const page = await ask(whole)
    const read = { searched: sumOf(whole.searched, page.searched), unread: sumOf(whole.unread, page.unread) }
    whole = { ...add(whole, page), ...read, next: page.next }
  }
  return whole
}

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

/** Of a count that a page may leave out. */
export const sumOf = (soFar?: number, more?: number) => (more === undefined ? soFar : (soFar ?? 0) + more)
