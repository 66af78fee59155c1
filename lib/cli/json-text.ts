import { createScanner } from 'jsonc-parser'

/** A piece of a file, as it was written. */
export interface Snippet {
  text: string
  line: number
}

/**
 * The values side by side in a snippet, or with `depth` 1 the items of the array that it is. Each keeps its own text,
 * because parsing would round a 64-bit number. Whether that text is JSON is the caller's to check.
 */
export function valuesIn({ text, line }: Snippet, depth: 0 | 1): Snippet[] {
  const values: Snippet[] = []
  const scanner = createScanner(text)
  let level = 0
  let start: { offset: number; line: number } | undefined
  while (scanner.getPosition() < text.length) {
    scanner.scan()
    const offset = scanner.getTokenOffset()
    const token = text.charAt(offset)
    if (' \t\r\n'.includes(token) || (token === ',' && level > 0)) continue
    if (level === depth) start = { offset, line: line + scanner.getTokenStartLine() }
    if ('[{'.includes(token)) level++
    if (']}'.includes(token)) level--
    if (start && level === depth)
      values.push({ text: text.slice(start.offset, scanner.getPosition()), line: start.line })
    if (level === depth) start = undefined
  }
  const unfinished = depth === 0 && start ? [{ text: text.slice(start.offset), line: start.line }] : []
  return [...values, ...unfinished]
}

/** One member of a JSON object, as it was written. As in JSON.parse, the last of that name counts. */
export function memberOf(object: string, name: string): string {
  // Each member is three tokens: its name, a colon and its value.
  const tokens = valuesIn({ text: object, line: 1 }, 1)
  const at = tokens.findLastIndex(({ text }, index) => index % 3 === 0 && JSON.parse(text) === name)
  return tokens[at + 2]?.text ?? ''
}
