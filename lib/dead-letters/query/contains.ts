/** Searches what messages hold. No index has that, so each is read. */

import type { Message } from '../../message/message.ts'
import { readIfArchived } from '../../store/archive.ts'
import type { ListedRow } from '../../store/waiting.ts'
import type { OperatorContext } from '../context.ts'
import { readWaiting } from './waiting.ts'

/** JSON may be written inside a JSON string, as SNS does, and that again inside another. */
const MAX_NESTING = 3
const ESCAPE = /\\(?:u[\da-f]{4}|["\\/bfnrt])/gi

/** Whether each text is in the message as it was sent, or in one of its fixes. */
export async function containsAll(context: OperatorContext, row: ListedRow, wanted: string[]): Promise<boolean> {
  const edits = new Set(row.letter.history.flatMap(({ edit }) => edit ?? []))
  const messages = await Promise.all([
    row.standIn ? readWaiting(context, row) : readIfArchived(context, row),
    ...[...edits].map((edit) => readIfArchived(context, row, edit)),
  ])
  const texts = messages.flatMap((message) => (message ? textsOf(message) : []))
  return wanted.every((each) => texts.some((text) => includesUnescaped(text, each.toLowerCase())))
}

function textsOf({ body, attributes, groupId = '' }: Message): string[] {
  return [body, groupId, ...Object.values(attributes).flatMap(({ StringValue }) => StringValue ?? [])]
}

/** Producers escape what they please: .NET writes the plus of an address as `\u002B`. */
function includesUnescaped(text: string, wanted: string, depth = 0): boolean {
  if (text.toLowerCase().includes(wanted)) return true
  if (depth === MAX_NESTING || !text.includes('\\')) return false
  const unescaped = text.replace(ESCAPE, (sequence) => JSON.parse(`"${sequence.toLowerCase()}"`))
  return includesUnescaped(unescaped, wanted, depth + 1)
}
