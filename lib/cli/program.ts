import { Command, CommanderError } from 'commander'
import { isRefusal } from '../operator/protocol.ts'
import { errorTextOf, type RequestErrorName } from '../operator/request-error.ts'
import { refusalInFlags } from './advice.ts'
import type { Context } from './context.ts'
import { definitions } from './definitions.ts'
import { EXIT, UsageError } from './exit.ts'
import { argument, targetFlags } from './flags.ts'
import { toned } from './terminal.ts'

const BAD_REQUEST: RequestErrorName = 'BadRequest'

/** Runs one command line, and gives its exit code. */
export async function main(argv: string[], context: Context, version: string): Promise<number> {
  const { terminal } = context
  const linesOf = (text: string) => text.trimEnd().split('\n')
  const program = new Command('reprieve')
    .description('Find, fix and replay the dead letters of SQS consumers.')
    .version(version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => terminal.print(linesOf(text)),
      writeErr: (text) => terminal.note(linesOf(text)),
    })
  for (const option of targetFlags()) program.addOption(option)

  let exitCode: number = EXIT.ok
  for (const [heading, commands] of Object.entries(definitions())) {
    for (const { name, description, arguments: values = [], options = [], load } of commands) {
      const command = program.command(name).description(description).helpGroup(heading)
      for (const [value, meaning] of values) command.addArgument(argument(value, meaning))
      for (const option of options) command.addOption(option)
      command.action(async () => {
        exitCode = await Reflect.apply(await load(), undefined, [
          context,
          command.optsWithGlobals(),
          ...command.processedArgs,
        ])
      })
    }
  }

  try {
    await program.parseAsync(argv, { from: 'user' })
    return exitCode
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage
    if (Object(error).name === 'AbortError') return EXIT.interrupted
    const message = isRefusal(error) ? refusalInFlags(errorTextOf(error), program.opts()) : errorTextOf(error)
    const [first = '', ...rest] = linesOf(message)
    terminal.note([[toned('red', 'error: '), first], ...rest.map((line) => `  ${line}`)])
    return error instanceof UsageError || Object(error).name === BAD_REQUEST ? EXIT.usage : EXIT.failed
  }
}
