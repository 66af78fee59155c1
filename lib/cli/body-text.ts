import { structuredPatch } from 'diff'
import { isJson } from '../message/json.ts'
import { faultIn } from '../operator/fix/json-fault.ts'
import { SECOND } from '../settings.ts'
import { block, type Line, type Tone, toned } from './terminal.ts'
import { count } from './text.ts'

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g
const MAX_INDENT = 20

/** A JSON body with one value a line, each as it was written. Any other body is left as it is. */
export function indented(body: string): string {
  if (!isJson(body)) return body
  let depth = 0
  // Without a limit, the indents of a deeply nested body would outgrow memory.
  const newLine = (step: number) => {
    depth += step
    return `\n${'  '.repeat(Math.min(depth, MAX_INDENT))}`
  }
  return body.replace(TOKEN, (token) => {
    if (token === '{' || token === '[') return token + newLine(1)
    if (token === '}' || token === ']') return newLine(-1) + token
    if (token === ',') return token + newLine(0)
    return token === ':' ? ': ' : token.trim()
  })
}

const TONES: Record<string, Tone> = { '-': 'red', '+': 'green' }
const MAX_LINES = 200

/** What a fix changes, as a unified diff, with a warning if it breaks the JSON. */
export function diffOf(before: string, after: string): Line[] {
  const breaksJson = isJson(before) && !isJson(after)
  const warning = breaksJson ? block(`The new body is not JSON: ${faultIn(after)}.`, 'yellow') : []
  return [...changedLines(before, after), ...warning]
}

function changedLines(before: string, after: string): Line[] {
  const [from, to] = [`${indented(before)}\n`, `${indented(after)}\n`]
  if (from === to) return block('Only the space between values changes.', 'dim')
  const patch = structuredPatch('', '', from, to, '', '', { context: 3, timeout: 2 * SECOND })
  if (!patch) return block('The two bodies differ too much to compare.', 'yellow')
  const lines = patch.hunks.flatMap((hunk) => [
    toned('dim', `  @@ line ${hunk.oldStart}`),
    ...hunk.lines.map((line) => toned(TONES[line.charAt(0)], `  ${line}`)),
  ])
  const hidden = lines.length - MAX_LINES
  return hidden > 0 ? [...lines.slice(0, MAX_LINES), ...block(`… and ${count(hidden, 'more line')}`, 'yellow')] : lines
}
