import type { Cause } from '../message/cause.ts'
import { createHash } from '../message/hash.ts'
import { excerpt } from '../message/text.ts'
import type { FailureClass } from '../policy/classes.ts'

/** What the letters of one consumer that died of the same thing have in common. */
export interface LetterGroup {
  id: string
  class: FailureClass
  error: string
}

const MAX_LABEL_LENGTH = 120
const QUOTED = /"[^"]*"|(?<!\w)'[^']*'|`[^`]*`|“[^”]*”|\([^\s()]+\)/g
const HAS_OWNER =
  'user|customer|tenant|account|organi[sz]ation|org|team|shop|merchant|vendor|supplier|project|workspace'
const HTTP_WORDS = 'Bad|Request|Gateway|Not|Found|Too|Many|Requests|Internal|Server|Error|Service|Unavailable|Timeout'

/** The parts of an error's text that differ from one message to the next. Each becomes `*`, in this order. */
const PARTICULARS = [
  // A word with a digit, unless it is an HTTP status.
  /(?<!\S)(?!(?<=(?:status|code|HTTP) )[1-5]\d\d(?!\S))\S*\d\S*/gi,
  // An address, a path, a host name or a snake_case id.
  /(?<!\S)\S*(?:[@/_]|\w\.\w)\S*/g,
  /\b[a-f]{8,}\b/g,
  // A proper name: capitalised, or in another script than the text around it.
  new RegExp(`(?<=\\S )(?!(?:${HTTP_WORDS})\\b)\\p{Lu}\\p{Ll}\\S*`, 'gu'),
  /(?<=[a-z] )\p{Lo}+/gu,
  /^\p{Lu}\p{Ll}+(?= has no |'s )/gu,
  // A name in lower case: "user alice not found", "no such tenant acme".
  new RegExp(`(?<=\\b(?:${HAS_OWNER}) )(?!(?:is|was|has|does|not)\\b)\\S+(?= (?:is|was|has|does|not|already) )`, 'gi'),
  new RegExp(`(?<=\\b(?:such|unknown|for|find) (?:${HAS_OWNER}) )\\S+$`, 'gi'),
  // The words of one name: "* *", "* van *".
  /\*(?: (?:(?:van|von|de|der|da|del|la|bin) )*\*)+/g,
]

/** In a failing path: an index, a uuid or hash, or a key that holds an address, with the rest of the path. */
const PATH_PARTICULARS = /(?<=^|\.)(?:\d+|[\da-f-]{16,}|[^.]*@.*)(?=\.|$)/gi

export function groupOf(consumer: string, cause: Cause): LetterGroup {
  return groupNamed(consumer, cause.class, excerpt(labelOf(cause), MAX_LABEL_LENGTH))
}

export function groupNamed(consumer: string, failureClass: FailureClass, error: string): LetterGroup {
  const hash = createHash('sha256').update(JSON.stringify([consumer, failureClass, error]))
  return { id: hash.digest('hex').slice(0, 12), class: failureClass, error }
}

function labelOf({ class: failureClass, paths, subject, eventType, error: { name, code, message } }: Cause): string {
  if (failureClass === 'invalid' && paths?.[0]) return paths[0].replace(PATH_PARTICULARS, '*')
  // Each missing route is its own fix.
  if (failureClass === 'invalid' && code === 'NO_ROUTE') return `No route for ${eventType}`
  if (code) return `${name} (${code})`
  const gist = gistOf(message, subject)
  return gist ? `${name}: ${gist}` : name
}

/** The first clause without its particulars: "No such product p-17: gone" and "No such product p-18" are one thing. */
function gistOf(message: string, subject: string | undefined): string {
  const unquoted = message.slice(0, 2 * MAX_LABEL_LENGTH).replace(QUOTED, '*')
  const [clause = ''] = unquoted.split(/[:.;]\s|\n/)
  const anonymous = clause.replace(/\S+/g, (word) => (word === subject ? '*' : word))
  return PARTICULARS.reduce((text, particular) => text.replace(particular, '*'), anonymous).trim()
}
