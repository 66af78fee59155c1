import { createScanner } from 'jsonc-parser'
import { isJson } from '../../../message/json.ts'

/** A body as the editor shows it. Only space between tokens differs, so every number and escape stays as written. */
export interface Layout {
  text: string
  /** Puts an edit of `text` back in the producer's form. Given `text` itself, it gives the body, byte for byte. */
  restore(edited: string): string
}

// What follows a comma or a colon in one-line JSON: nothing from most languages, a space from Python.
const GAPS = ['', ' ']

// Indentation multiplies a body's size by its depth.
const MAX_CHARACTERS = 16_000_000

/** A draft that is not JSON was left as the editor showed it. Once mended, it takes the form of the `original`. */
export function layOut(body: string, original?: string): Layout {
  const layout = fromOneLine(body) ?? fromWindows(body)
  if (layout) return layout
  const form = original === undefined || isJson(body) ? undefined : fromOneLine(original)
  return { text: body, restore: form?.restore ?? ((edited) => edited) }
}

function fromOneLine(body: string): Layout | undefined {
  const tokens = tokensOf(body)
  if (!tokens) return undefined
  const ending = body.slice(body.trimEnd().length)
  const gap = GAPS.find((gap) => onOneLine(tokens, gap) + ending === body)
  const text = indented(tokens)
  if (gap === undefined || text === undefined) return undefined
  return {
    text,
    restore(edited) {
      if (edited === text) return body
      const tokens = tokensOf(edited)
      return tokens ? onOneLine(tokens, gap) + ending : edited
    },
  }
}

function fromWindows(body: string): Layout | undefined {
  const text = body.replaceAll('\r\n', '\n')
  const restore = (edited: string) => edited.replace(/\r?\n/g, '\r\n')
  return text !== body && restore(text) === body ? { text, restore } : undefined
}

function onOneLine(tokens: string[], gap: string): string {
  return tokens.map((token) => (token === ',' || token === ':' ? token + gap : token)).join('')
}

const opens = (token?: string) => token === '{' || token === '['
const closes = (token?: string) => token === '}' || token === ']'

function indented(tokens: string[]): string | undefined {
  let text = ''
  let depth = 0
  let previous: string | undefined
  for (const token of tokens) {
    if (closes(token)) depth--
    if (previous === ',' || opens(previous) !== closes(token)) text += `\n${'  '.repeat(depth)}`
    text += token === ':' ? ': ' : token
    if (text.length > MAX_CHARACTERS) return undefined
    if (opens(token)) depth++
    previous = token
  }
  return text
}

/** The tokens of a JSON text, each as it was written; nothing if it is not JSON. */
function tokensOf(text: string): string[] | undefined {
  if (!isJson(text)) return undefined
  const scanner = createScanner(text, true)
  const tokens: string[] = []
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    tokens.push(text.slice(scanner.getTokenOffset(), scanner.getPosition()))
  }
  return tokens
}
