import type { Intake } from '../dead-letters/protocol.ts'
import { EXIT } from './exit.ts'
import { type Terminal, toned } from './terminal.ts'
import { count } from './text.ts'

/** Says what an answer leaves out, and gives the exit code that goes with it. */
export function noteIntake(terminal: Terminal, { left, problems }: Intake): number {
  const missing = `The DLQs still hold about ${count(left, 'letter')}, not included here. Run this again to collect more.`
  terminal.note([...problems, ...(left > 0 ? [missing] : [])].map((text) => toned('yellow', text)))
  return problems.length > 0 ? EXIT.attention : EXIT.ok
}
