import { once } from 'node:events'
import { createInterface } from 'node:readline/promises'
import type { Readable, Writable } from 'node:stream'
import type { Environment } from '../settings.ts'
import { UsageError } from './exit.ts'
import { clip, escapeControls, escapeControlsKeepingLines } from './text.ts'

type Screen = Writable & { isTTY?: boolean; columns?: number }

/** What the command takes from its process. */
interface Streams {
  stdin: Readable & { isTTY?: boolean }
  stdout: Screen
  stderr: Screen
  env: Environment
}

const TONES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 }
export type Tone = keyof typeof TONES

/** Colour is data, not escape codes in the text, so that all text can be escaped before it is written. */
export type Span = string | { text: string; tone?: Tone }
export type Line = Span | Span[]

export type Terminal = ReturnType<typeof terminal>

const ERASE_LINE = '\r\x1b[2K'

/** The only writer to the screen. Results go to stdout, and all else to stderr. */
export function terminal({ stdin, stdout, stderr, env }: Streams) {
  const isLive = (screen: Screen) => Boolean(screen.isTTY) && env.TERM !== 'dumb'
  let showsProgress = false
  let isInputTaken = false

  function write(screen: Screen, text: string): boolean {
    if (showsProgress) stderr.write(ERASE_LINE)
    showsProgress = false
    return screen.write(text)
  }

  function writeLines(screen: Screen, lines: Line[]): void {
    const paint = (span: Span) => {
      const { text, tone } = typeof span === 'string' ? { text: span, tone: undefined } : span
      return tone && isLive(screen) && !env.NO_COLOR
        ? `\x1b[${TONES[tone]}m${escapeControls(text)}\x1b[0m`
        : escapeControls(text)
    }
    const rendered = lines.map((line) => `${[line].flat().map(paint).join('')}\n`)
    write(screen, rendered.join(''))
  }

  return {
    /** How wide a table may be. What goes to a file or a pipe is not cut. */
    width: (stdout.isTTY && stdout.columns) || Number.POSITIVE_INFINITY,
    get isInteractive() {
      return Boolean(stdin.isTTY && stderr.isTTY) && !isInputTaken
    },

    /** Standard input, to be read to its end. No question can be asked after that. */
    takeInput(): Readable {
      if (isInputTaken) throw new Error('it has been read already. Give "-" for only one file.')
      isInputTaken = true
      return stdin
    },

    print: (lines: Line[]) => writeLines(stdout, lines),
    note: (lines: Line[]) => writeLines(stderr, lines),
    json: (value: unknown) => void write(stdout, `${escapeControlsKeepingLines(JSON.stringify(value, null, 2))}\n`),

    /** A command's result: with --json the value itself, and otherwise the lines that tell it. */
    result(flags: { json?: boolean }, value: unknown, lines: () => Line[]): void {
      if (flags.json) this.json(value)
      else this.print(lines())
    },

    /** One line of JSON Lines. It waits for a slow reader, so that an export of any length stays flat in memory. */
    async jsonLine(value: unknown): Promise<void> {
      if (!write(stdout, `${escapeControls(JSON.stringify(value))}\n`)) await once(stdout, 'drain')
    },

    /** A line that the next output replaces. */
    progress(text: string): void {
      if (!isLive(stderr)) return
      write(stderr, clip(escapeControls(text), (stderr.columns || 80) - 1))
      showsProgress = true
    },

    /** The line that is typed in answer. It is empty if input ends. */
    async ask(question: string): Promise<string> {
      write(stderr, `${escapeControls(question)} `)
      const reader = createInterface({ input: stdin, terminal: false })
      const { value: answer = '' } = await reader[Symbol.asyncIterator]().next()
      reader.close()
      return answer.trim()
    },

    /** Returns only if a person at a terminal said yes. */
    async confirm(question: string): Promise<void> {
      if (!this.isInteractive) {
        throw new UsageError(`${question} There is no terminal to ask on, so nothing was changed. Add --yes to go on.`)
      }
      if (!/^y(es)?$/i.test(await this.ask(`${question} [y/N]`))) throw new UsageError('Nothing was changed.')
    },
  }
}

export function toned(tone: Tone | undefined, text: string): Span {
  return { text, tone }
}

/** Text of several lines, such as a body or a stack. The indent keeps it from passing for the command's own words. */
export function block(text: string, tone?: Tone): Line[] {
  return text.split('\n').map((line) => toned(tone, `  ${line}`))
}

export function inset(lines: Line[]): Line[] {
  return lines.map((line) => ['  ', line].flat())
}

/** The sections that have anything in them, with an empty line between each two. */
export function spaced(sections: Line[][]): Line[] {
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines))
}
