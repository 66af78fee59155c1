import { createReadStream } from 'node:fs'
import type { Readable } from 'node:stream'
import { errorTextOf } from '../operator/request-error.ts'
import type { Terminal } from './terminal.ts'

const MAX_MEBIBYTES = 256

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file.',
  EISDIR: 'it is a folder, not a file.',
  EACCES: 'you may not read it.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8.',
}

export const nameOfFile = (path: string) => (path === '-' ? 'standard input' : path)

/** A file's text, without its byte order mark. The path `-` is standard input. */
export async function readText(terminal: Terminal, path: string): Promise<string> {
  try {
    const bytes = await bytesOf(path === '-' ? terminal.takeInput() : createReadStream(path))
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes)
    if (text.trim() === '') throw new Error('it is empty.')
    return text
  } catch (error) {
    throw new Error(`Cannot read ${nameOfFile(path)}: ${REASONS[Object(error).code] ?? errorTextOf(error)}`)
  }
}

/** The text of a flag that takes either JSON or the file that holds it. */
export async function readJsonText(terminal: Terminal, jsonOrPath: string): Promise<string> {
  return /^\s*[[{]/.test(jsonOrPath) ? jsonOrPath : readText(terminal, jsonOrPath)
}

async function bytesOf(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of stream) {
    size += chunk.length
    if (size > MAX_MEBIBYTES * 2 ** 20) throw new Error(`it is over ${MAX_MEBIBYTES} MiB. Split it.`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}
