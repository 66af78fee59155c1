import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import type { Context } from './context.ts'
import { UsageError } from './exit.ts'
import type { Terminal } from './terminal.ts'
import { shellWord } from './text.ts'
import { readText } from './text-file.ts'

const IS_WINDOWS = process.platform === 'win32'

/** The body in a file. The line end that an editor adds is not part of it. */
export async function readBody(terminal: Terminal, path: string): Promise<string> {
  return withoutLineEnd(await readText(terminal, path))
}

const withoutLineEnd = (text: string) => text.replace(/\r?\n$/, '')

/** Opens a body in the user's editor. The file stays until `forget`, so that a fix that is refused is not lost. */
export async function edit({ env, terminal }: Context, body: string) {
  const chosen = env.VISUAL || env.EDITOR
  if (!chosen && !terminal.isInteractive) throw new UsageError('--edit needs a terminal, or $EDITOR. Use --body FILE.')
  const editor = chosen || (IS_WINDOWS ? 'notepad' : 'vi')

  // Only its owner can enter such a folder.
  const path = join(await mkdtemp(join(tmpdir(), 'reprieve-')), 'body.json')
  const forget = () => rm(dirname(path), { recursive: true, force: true })
  try {
    await writeFile(path, body)
    // Through the shell, because $EDITOR may have flags. It draws on stderr, which leaves stdout to the result.
    const command = `${editor} ${IS_WINDOWS ? `"${path}"` : shellWord(path)}`
    const [code] = await once(spawn(command, { shell: true, env, stdio: ['inherit', 2, 2] }), 'exit')
    if (code !== 0) throw new Error(`The editor (${editor}) failed, so nothing was changed.`)
    const edited = await readBody(terminal, path)
    if (edited === withoutLineEnd(body)) {
      throw new UsageError('The body was not changed, so nothing was sent. To replay it as it is, leave out --edit.')
    }
    return { body: edited, path, forget }
  } catch (error) {
    await forget()
    throw error
  }
}
