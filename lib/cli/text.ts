import stringWidth from 'string-width'
import { formatDuration } from '../duration.ts'
import { SECOND } from '../settings.ts'

// Controls (C0, DEL, C1), the marks that reorder text, the two Unicode line breaks, and half an emoji.
const DRIVES_TERMINAL = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\p{Cs}]/gu
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }

function escaped(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}

/** Makes untrusted text safe to print on one line: each control character becomes its JSON escape. */
export function escapeControls(text: string): string {
  return text.replace(DRIVES_TERMINAL, escaped)
}

/** The same for text that may keep its lines. Since the escapes are JSON's own, JSON keeps its meaning. */
export function escapeControlsKeepingLines(text: string): string {
  return text.replace(DRIVES_TERMINAL, (character) => (character === '\n' ? character : escaped(character)))
}

const graphemes = new Intl.Segmenter()

/** Cut to at most `width` columns. */
export function clip(text: string, width: number): string {
  // However long the text, no more than this is measured.
  const start = text.slice(0, width * 16)
  if (start === text && stringWidth(text) <= width) return text
  let kept = ''
  let used = 1
  for (const { segment } of graphemes.segment(start)) {
    used += stringWidth(segment)
    if (used > width) break
    kept += segment
  }
  return `${kept}…`
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`
}

/** To the second, in UTC, as CloudWatch shows it. */
export function timeOf(time: number | string): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`
}

/** How long ago, such as `3h ago`. */
export function ageOf(time: string, now: number): string {
  const age = now - Date.parse(time)
  return age < SECOND ? 'now' : `${formatDuration(age).replace(/\.\d/, '')} ago`
}

/** A word as a POSIX shell would need it, for a command that the user may paste. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
}

/** Who acted: the IAM principal that they proved to be, or else their own word, marked as that. */
export function actorOf({ by, principal, verified }: { by?: string; principal?: string; verified?: boolean }) {
  if (principal) return principal.slice(principal.lastIndexOf(':') + 1)
  return verified === false ? `${by ?? 'someone'} (unverified)` : by
}
