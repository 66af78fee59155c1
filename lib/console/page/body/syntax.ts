import { type ParseErrorCode, printParseErrorCode, visit } from 'jsonc-parser'
import { isJson } from '../../../message/json.ts'
import type { Mark } from './locate.ts'

/** Where a text first stops being JSON. The browser's own error often gives no place. */
export function syntaxErrorIn(text: string): Mark | undefined {
  if (isJson(text)) return undefined
  let fault: Mark | undefined
  function onError(code: ParseErrorCode, from: number, length: number) {
    const words = printParseErrorCode(code).replace(/\B[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
    fault ??= { from, to: from + length, note: words }
  }
  try {
    visit(text, { onError }, { disallowComments: true })
  } catch {
    // The parser recurses, and has run out of stack.
  }
  return fault ?? { from: 0, to: 0, note: 'This is not JSON' }
}
