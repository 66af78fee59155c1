import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Context, JsonFlag } from '../context.ts'
import { EXIT } from '../exit.ts'
import { isInstalled } from '../installed.ts'
import { STARTER } from '../starter.ts'
import { type Line, toned } from '../terminal.ts'

const NEEDED = {
  install: ['sqs-reprieve', 'zod', '@middy/core'],
  'install --save-dev': ['aws-cdk', 'aws-cdk-lib', 'constructs', 'tsx'],
}

export async function init({ terminal, cwd }: Context, flags: JsonFlag): Promise<number> {
  const written: string[] = []
  const kept: string[] = []
  for (const [name, text] of Object.entries(STARTER)) {
    const list = (await create(join(cwd, name), text)) ? written : kept
    list.push(name)
  }

  const installs = Object.entries(NEEDED).flatMap(([command, packages]) => {
    const missing = packages.filter((name) => !isInstalled(name, cwd))
    return missing.length > 0 ? [`npm ${command} ${missing.join(' ')}`] : []
  })
  const hasOwnApp = (await readFile(join(cwd, 'cdk.json'), 'utf8')) !== STARTER['cdk.json']
  const next = [
    ...installs,
    'npx tsx --test consumer.test.ts',
    'npx reprieve run consumer.ts messages.jsonl',
    hasOwnApp ? 'npx cdk synth --app "npx tsx stack.ts"' : 'npx cdk synth',
  ]

  if (flags.json) {
    terminal.json({ written, kept, next })
    return EXIT.ok
  }
  terminal.print([
    ...written.map((name): Line => [toned('green', 'wrote '), name]),
    ...kept.map((name): Line => [toned('yellow', 'kept  '), `${name}, which was already there`]),
    '',
    toned('bold', 'Next:'),
    ...next.map((command) => `  ${command}`),
    ...(hasOwnApp ? ['', 'To use your own CDK app, move the last two lines of stack.ts into one of its stacks.'] : []),
  ])
  return EXIT.ok
}

/** Whether it was written. A file that exists is left as it is. */
async function create(path: string, text: string): Promise<boolean> {
  try {
    await writeFile(path, text, { flag: 'wx' })
    return true
  } catch (error) {
    if (Object(error).code === 'EEXIST') return false
    throw error
  }
}
