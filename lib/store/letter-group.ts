import { createHash } from 'node:crypto'
import type { Cause } from '../message/cause.ts'
import { excerpt } from '../message/text.ts'
import type { FailureClass } from '../policy/classes.ts'

/** What the letters of one consumer that died of the same thing have in common. */
export interface LetterGroup {
  id: string
  class: FailureClass
  error: string
}

const LONGEST_LABEL = 120
const QUOTED = /"[^"]*"|(?<!\w)'[^']*'|`[^`]*`/g
const LIKE_AN_ID = /[\d@/_]/

export function groupOf(consumer: string, cause: Cause): LetterGroup {
  const error = excerpt(labelOf(cause), LONGEST_LABEL)
  const hash = createHash('sha256').update(JSON.stringify([consumer, cause.class, error]))
  return { id: hash.digest('hex').slice(0, 12), class: cause.class, error }
}

function labelOf({ class: failureClass, paths, error: { name, code, message } }: Cause): string {
  if (failureClass === 'invalid' && paths?.[0]) return paths[0].replace(/(?<=^|\.)(\d+|[\da-f-]{16,})(?=\.|$)/gi, '*')
  if (code) return `${name} (${code})`
  const gist = gistOf(message)
  return gist ? `${name}: ${gist}` : name
}

/** The first clause without its particulars: "No such product p-17: gone" and "No such product p-18" are one thing. */
function gistOf(message: string): string {
  const unquoted = message.slice(0, 2 * LONGEST_LABEL).replace(QUOTED, '*')
  const [clause = ''] = unquoted.split(/[:.;]\s|\n/)
  return clause.replace(/\S+/g, (word) => (LIKE_AN_ID.test(word) ? '*' : word)).trim()
}
