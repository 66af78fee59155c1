import { type LetterSummary, LIMITS, type ListAnswer } from '../../dead-letters/protocol.ts'
import type { Context } from '../context.ts'
import { EXIT } from '../exit.ts'
import { noteIntake } from '../intake.ts'
import { type FilterFlags, whereOf } from '../selection.ts'
import { type Column, table } from '../table.ts'
import { connect } from '../target.ts'
import { ageOf, count } from '../text.ts'

interface ListFlags extends FilterFlags {
  limit?: number
  oldest?: boolean
  next?: string
}

const columns = (now: number, showsStatus: boolean): Column<LetterSummary>[] => [
  { title: 'id', cell: (letter) => letter.id },
  { title: 'died', cell: (letter) => ageOf(letter.diedAt, now) },
  { title: 'status', cell: (letter) => (showsStatus ? letter.status : undefined) },
  { title: 'consumer', cell: (letter) => letter.consumer },
  { title: 'class', cell: (letter) => letter.class },
  { title: 'subject', cell: (letter) => letter.subject, shrinks: true },
  { title: 'error', cell: (letter) => letter.error, shrinks: true },
]

export async function list(context: Context, flags: ListFlags): Promise<number> {
  const { terminal } = context
  const { operate } = await connect(context, flags)
  const { limit = 50 } = flags
  const request = { action: 'list', where: whereOf(flags), order: flags.oldest ? 'oldest' : 'newest' } as const

  const letters: LetterSummary[] = []
  let { next } = flags
  let page: ListAnswer
  do {
    page = await operate({ ...request, limit: Math.min(limit - letters.length, LIMITS.page), next })
    letters.push(...page.letters)
    next = page.next
  } while (next && letters.length < limit)

  if (flags.json) terminal.json({ ...page, letters })
  else if (letters.length === 0) terminal.print(['No letter matches.'])
  else terminal.print(table(letters, columns(Date.now(), flags.status !== undefined), terminal.width))
  if (next && !flags.json)
    terminal.note([`These are the first ${count(letters.length, 'letter')}. Raise --limit for more.`])
  return noteIntake(terminal, page.intake)
}

export async function exportLetters(context: Context, flags: FilterFlags): Promise<number> {
  const { terminal } = context
  const { operate } = await connect(context, flags)
  const request = { action: 'export', where: whereOf(flags), order: 'oldest', limit: LIMITS.page } as const

  // A letter that is collected later could belong on a page already written, so the DLQs are emptied first.
  let page = await operate(request)
  while (page.intake.left > 0 && page.intake.collected > 0) {
    terminal.progress(`Collecting: about ${count(page.intake.left, 'letter')} to go`)
    page = await operate(request)
  }
  const { intake } = page

  let exported = 0
  for (;;) {
    for (const letter of page.letters) await terminal.jsonLine({ 'reprieve.export': 1, ...letter })
    exported += page.letters.length
    if (!page.next) break
    terminal.progress(`Exported ${count(exported, 'letter')}`)
    page = await operate({ ...request, next: page.next })
  }
  terminal.note([`Exported ${count(exported, 'letter')}.`])
  const exitCode = noteIntake(terminal, intake)
  return intake.left > 0 ? EXIT.attention : exitCode
}
