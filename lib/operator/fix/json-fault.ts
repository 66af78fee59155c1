import { printParseErrorCode, visit } from 'jsonc-parser'

const FAULTS: Record<string, string> = {
  InvalidSymbol: 'this is not a JSON value (names and text need double quotes)',
  PropertyNameExpected: 'a name in double quotes is missing, or a comma is one too many',
  ValueExpected: 'a value is missing, or a comma is one too many',
  ColonExpected: 'a colon is missing',
  CommaExpected: 'a comma is missing',
  CloseBraceExpected: 'a closing } is missing',
  CloseBracketExpected: 'a closing ] is missing',
  EndOfFileExpected: 'there is more after the end of the value',
  InvalidCommentToken: 'JSON has no comments',
  UnexpectedEndOfString: 'a string is not closed',
  InvalidCharacter: 'a string holds a control character that is not escaped',
  InvalidEscapeCharacter: 'a backslash starts no known escape',
}

/** Where and why a text is not JSON, such as `line 3, column 7: a comma is missing`. `line` is its first. */
export function faultIn(text: string, line = 1): string {
  let fault: string | undefined
  const onError = (code: number, offset: number, _length: number, row: number, column: number) => {
    const why = offset >= text.trimEnd().length ? 'the text ends too soon' : FAULTS[printParseErrorCode(code)]
    fault ??= `line ${line + row}, column ${column + 1}: ${why ?? 'this is not JSON'}`
  }
  try {
    visit(text, { onError }, { disallowComments: true })
  } catch {
    // The parser recurses, and has run out of stack.
    fault ??= `line ${line}: this is not JSON, and is nested too deeply to say where`
  }
  return fault ?? `line ${line}: this is not JSON`
}
