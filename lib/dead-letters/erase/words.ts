/** Matches any of the words in any case, but only whole: the subject `7` is not in `order 17`. */
export function anyOfWords(words: readonly string[]): RegExp {
  const longestFirst = [...new Set(words)].filter(Boolean).sort((a, b) => b.length - a.length)
  const escaped = longestFirst.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
  const nothing = '(?!)'
  return new RegExp(`(?<!\\w)(?:${escaped.join('|') || nothing})(?!\\w)`, 'gi')
}

/** Whether one of the texts names the person who is being erased. */
export type NameTest = (...texts: (string | undefined)[]) => boolean

export function nameTestFor(words: readonly string[]): NameTest {
  const pattern = anyOfWords(words)
  return (...texts) => texts.some((text) => text?.match(pattern))
}
