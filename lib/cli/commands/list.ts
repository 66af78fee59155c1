import { type BodiesRead, type LetterSummary, LIMITS, type ListAnswer, type Where } from '../../operator/protocol.ts'
import type { Context } from '../context.ts'
import { EXIT } from '../exit.ts'
import { addRead, noteIntake } from '../intake.ts'
import { type FilterFlags, nounFor, whereOf } from '../selection.ts'
import { type Column, table } from '../table.ts'
import { connect, type Target } from '../target.ts'
import { ageOf, count, timeOf } from '../text.ts'

interface ListFlags extends FilterFlags {
  limit?: number
  oldest?: boolean
  next?: string
}

const columns = (now: number, status: Where['status']): Column<LetterSummary>[] => [
  { title: 'id', cell: (letter) => letter.id },
  { title: nounFor(status) === 'letter' ? 'died' : 'failed', cell: (letter) => ageOf(letter.diedAt, now) },
  { title: 'status', cell: (letter) => status && (letter.retry?.state ?? letter.status) },
  { title: 'next try by', cell: ({ dueAt }) => dueAt && timeOf(dueAt) },
  { title: 'consumer', cell: (letter) => letter.consumer },
  { title: 'class', cell: (letter) => letter.class },
  { title: 'subject', cell: (letter) => letter.subject, shrinks: true },
  { title: 'error', cell: (letter) => letter.error, shrinks: true },
]

export async function list(context: Context, flags: ListFlags): Promise<number> {
  const { terminal } = context
  const target = await connect(context, flags)
  const { operate } = target
  const { limit = 50 } = flags
  const request = { action: 'list', where: whereOf(flags), order: flags.oldest ? 'oldest' : 'newest' } as const

  const letters: LetterSummary[] = []
  let { next } = flags
  let page: ListAnswer
  let asOf: string | undefined
  let read: BodiesRead = {}
  do {
    if (flags.contains) terminal.progress(`Read ${count(read.searched ?? 0, 'message')}, and found ${letters.length}`)
    page = await operate({ ...request, asOf, limit: Math.min(limit - letters.length, LIMITS.page), next })
    letters.push(...page.letters)
    read = addRead(read, page)
    asOf = page.asOf
    next = page.next
  } while (next && letters.length < limit)

  if (flags.json) terminal.json({ ...page, letters, ...read })
  else if (letters.length === 0) terminal.print([await nothingFound(target, request.where)])
  else
    terminal.print(table(letters, columns(Date.now(), flags.status ?? (flags.run ? 'any' : undefined)), terminal.width))
  if (next && !flags.json)
    terminal.note([`These are the first ${count(letters.length, nounFor(flags.status))}. Raise --limit for more.`])
  return noteIntake(terminal, page.intake, read)
}

/** A list shows only open letters by default, so it says where else the same search finds something. */
async function nothingFound({ operate }: Target, where: Where | undefined): Promise<string> {
  const nothing = `No ${nounFor(where?.status)} matches.`
  if (where?.status || where?.run || where?.contains) return nothing
  const elsewhere = await Promise.all(
    (['any', 'retrying', 'blocked'] as const).map(async (status) => {
      // This is only a hint, so its failure is not the command's.
      const page = await operate({ action: 'list', where: { ...where, status }, limit: 1 }).catch(() => undefined)
      return page?.letters.length ? `--status ${status}` : []
    }),
  )
  const flags = elsewhere.flat().join(' or ')
  return flags ? `No open letter matches. There is more with ${flags}.` : nothing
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
  let read: BodiesRead = {}
  for (;;) {
    for (const letter of page.letters) await terminal.jsonLine({ 'reprieve.export': 1, ...letter })
    exported += page.letters.length
    read = addRead(read, page)
    if (!page.next) break
    terminal.progress(`Exported ${count(exported, 'letter')}`)
    page = await operate({ ...request, asOf: page.asOf, next: page.next })
  }
  terminal.note([`Exported ${count(exported, 'letter')}.`])
  const exitCode = noteIntake(terminal, intake, read)
  return intake.left > 0 ? EXIT.attention : exitCode
}
