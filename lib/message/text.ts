// biome-ignore lint/suspicious/noControlCharactersInRegex: SQS allows exactly these three
const REFUSED_BY_SQS = /[^\x09\x0a\x0d\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu

export function isSendable(text: string): boolean {
  return text.search(REFUSED_BY_SQS) === -1
}

/** At most `length` characters, each of which SQS accepts. */
export function excerpt(text: string, length: number): string {
  const cut = text.length > length ? `${text.slice(0, length - 1)}…` : text
  // After the cut, which may have split an emoji.
  return cut.replace(REFUSED_BY_SQS, '\ufffd')
}

/** An id or a name as text. Nothing else will do: it would all read "undefined" or "[object Object]". */
export function textOfId(value: unknown): string | undefined {
  const usable = typeof value === 'string' || typeof value === 'bigint' || Number.isFinite(value)
  return usable && value !== '' ? String(value) : undefined
}

/** Between two words, each of these makes them one: an address, a hyphenated id or a decimal. */
const JOINER = '[.@+-]'

/** Matches any of the words in any case, but only whole: `7` is in `order 7.`, and not in `17`, `4.7` or `7-b`. */
export function anyOfWords(words: readonly string[]): RegExp {
  const longestFirst = [...new Set(words)].filter(Boolean).sort((a, b) => b.length - a.length)
  const escaped = longestFirst.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
  const nothing = '(?!)'
  return new RegExp(`(?<!\\w${JOINER}?)(?:${escaped.join('|') || nothing})(?!${JOINER}?\\w)`, 'gi')
}

/** Whether one of the texts names the person who is being erased. */
export type NameTest = (...texts: (string | undefined)[]) => boolean

export function nameTestFor(words: readonly string[]): NameTest {
  const pattern = anyOfWords(words)
  return (...texts) => texts.some((text) => text?.match(pattern))
}
