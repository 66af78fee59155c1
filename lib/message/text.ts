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
