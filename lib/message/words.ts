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
