import { readFile, stat } from 'node:fs/promises'
import { messageOf } from '../dead-letters/refusal.ts'

const MAX_MEBIBYTES = 256

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file.',
  EISDIR: 'it is a folder, not a file.',
  EACCES: 'you may not read it.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8.',
}

/** A file's text, without its byte order mark. */
export async function readText(path: string): Promise<string> {
  try {
    const { size } = await stat(path)
    if (size > MAX_MEBIBYTES * 2 ** 20) throw new Error(`it is over ${MAX_MEBIBYTES} MiB. Split it.`)
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path))
  } catch (error) {
    throw new Error(`Cannot read ${path}: ${REASONS[Object(error).code] ?? messageOf(error)}`)
  }
}
