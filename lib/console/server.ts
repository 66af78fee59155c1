import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import { Hono } from 'hono'
import { HTTPException } from 'hono/http-exception'
import { apiRoutes, type Operate } from './api-routes.ts'
import { ownPageOnly, requireToken, strictHeaders } from './guards.ts'
import { loadAssets, pageRoutes } from './page-routes.ts'

export interface ConsoleOptions {
  /** Calls the replay function. If it throws, the page shows the error's message. */
  operate: Operate
  /** Refuse every request that would change a letter. @default false */
  readOnly?: boolean
  /** On 127.0.0.1. @default `USUAL_PORT`, or a free one if that is taken */
  port?: number
  /** Tells the operator where they are, such as the stack and its region. */
  title?: string
  /** The path and query that the link opens. @default '/' */
  screen?: string
}

export interface RunningConsole {
  /** Carries this run's token: whoever has it can act with the operator's credentials. */
  url: string
  close(): Promise<void>
}

/** Everyone's console is on the same port, so that an address copied from one opens in another. */
const USUAL_PORT = 7377

export async function startConsole(options: ConsoleOptions): Promise<RunningConsole> {
  const { operate, readOnly = false, port, title = '', screen = '/' } = options
  const token = randomBytes(24).toString('base64url')
  const app = new Hono<{ Bindings: HttpBindings }>()
    .use(strictHeaders, ownPageOnly)
    .use('/api/*', requireToken(token))
    .route('/api', apiRoutes(operate, { title, readOnly }))
    .route('/', pageRoutes(await loadAssets()))
    .onError((error, context) => {
      if (!(error instanceof HTTPException)) return context.json({ name: error.name, message: error.message }, 502)
      return error.res ?? context.json({ name: 'BadRequest', message: error.message }, error.status)
    })

  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }))
  const listen = (port: number) => once(server.listen(port, '127.0.0.1'), 'listening')
  await listen(port ?? USUAL_PORT).catch((cause) => {
    if (port === undefined) return listen(0)
    throw new Error(`The console cannot listen on port ${port} (${cause.code}). Choose another with --port.`, { cause })
  })
  // A server that listens on a port has an address, not a pipe's name.
  const address = server.address() as AddressInfo
  return {
    // A browser keeps the fragment out of every request and referrer.
    url: `http://127.0.0.1:${address.port}${screen}#token=${token}`,
    async close() {
      server.close().closeAllConnections()
      await once(server, 'close')
    },
  }
}
