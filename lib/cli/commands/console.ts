import open from 'open'
import { startConsole } from '../../console/server.ts'
import { changesNothing, isRefusal } from '../../operator/protocol.ts'
import { AWS_FLAGS, type Context, type TargetFlags, untilAborted } from '../context.ts'
import { EXIT, UsageError } from '../exit.ts'
import { signatureOf } from '../selection.ts'
import { toned } from '../terminal.ts'

interface ConsoleFlags extends TargetFlags {
  readOnly?: boolean
  demo?: boolean
  port?: number
  open: boolean
}

interface Backend {
  title: string
  operate(request: object, signal: AbortSignal): Promise<unknown>
  stop?(): Promise<void>
}

/** Every change goes into a history, except `resume`, which only works on a run that someone has started. */
const isSigned = (request: object) => !changesNothing(request) && Reflect.get(request, 'action') !== 'resume'

export async function openConsole(context: Context, flags: ConsoleFlags, address = '/'): Promise<number> {
  const { terminal } = context
  const { readOnly, port } = flags
  const screen = screenIn(address)
  const { title, operate, stop } = await (flags.demo ? demo(context, flags) : deployed(context, flags))
  try {
    const { by } = signatureOf({})
    const sign: Backend['operate'] = (request, signal) =>
      operate(isSigned(request) ? { ...request, by } : request, signal)
    const interrupt = context.catchInterrupt()
    const { url, close } = await startConsole({ operate: sign, readOnly, port, title, screen })

    if (flags.json) await terminal.jsonLine({ url })
    else terminal.print([`The console (${title}) is at`, toned('bold', `  ${url}`)])
    terminal.note([toned('dim', `Whoever has that address can ${readOnly ? 'read' : 'act'} as you. Ctrl-C stops it.`)])
    if (flags.open)
      await open(url).catch(() => terminal.note(['No browser could be opened. Paste the address into one.']))
    await untilAborted(interrupt)
    await close()
    return EXIT.ok
  } finally {
    await stop?.()
  }
}

/** The path and query of an address, whichever console it came from. */
function screenIn(address: string): string {
  const url = URL.parse(address.replace(/^(?=127\.0\.0\.1|localhost)/, 'http://'), 'http://127.0.0.1')
  if (url?.protocol !== 'http:') {
    throw new UsageError(`"${address}" is not an address of the console, such as http://127.0.0.1:7377/letters.`)
  }
  return url.pathname + url.search
}

async function deployed(context: Context, flags: ConsoleFlags): Promise<Backend> {
  const { connect } = await import('../target.ts')
  let target = await connect(context, flags)
  // Missing credentials are better reported here than on a page.
  await target.operate({ action: 'consumers' })
  let failed = false
  return {
    title: target.title,
    async operate(request, signal) {
      if (failed) target = await target.reconnect()
      failed = false
      // The replay function checks what the page asks.
      return (target.operate as Backend['operate'])(request, signal).catch((error) => {
        failed ||= !signal.aborted && !isRefusal(error)
        throw error
      })
    },
  }
}

async function demo(context: Context, flags: ConsoleFlags): Promise<Backend> {
  if (flags.local || AWS_FLAGS.some((name) => flags[name])) {
    throw new UsageError('--demo starts a local AWS of its own. Leave it out to use another.')
  }
  const { startDevCloud } = await import('../dev-cloud.ts')
  const { operate, stop } = await startDevCloud(await context.demo())
  return { title: 'Local demo', operate, stop }
}
