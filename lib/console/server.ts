import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import { Hono, type MiddlewareHandler } from 'hono'
import { bearerAuth } from 'hono/bearer-auth'
import { HTTPException } from 'hono/http-exception'
import { NONCE, secureHeaders } from 'hono/secure-headers'
import { apiRoutes, loadAssets, type Operate, pageRoutes } from './routes.ts'

interface ConsoleOptions {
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

/** Everyone's console is on the same port, so that an address copied from one opens in another. */
const USUAL_PORT = 7377

export async function startConsole(options: ConsoleOptions) {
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
    // It carries this run's token: whoever has it can act with the operator's credentials.
    // A browser keeps the fragment out of every request and referrer.
    url: `http://127.0.0.1:${address.port}${screen}#token=${token}`,
    async close() {
      server.close().closeAllConnections()
      await once(server, 'close')
    },
  }
}

/** Nothing runs, loads or connects but the page's own files, and no string can become markup. */
const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    // The editor writes a style element of its own.
    styleSrc: ["'self'", NONCE],
    // It draws its lint marks with inline images.
    imgSrc: ["'self'", 'data:'],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
})

/** Refuses other sites, which can post to 127.0.0.1 or point their own name at it. Host and Origin reveal both. */
const ownPageOnly: MiddlewareHandler<{ Bindings: HttpBindings }> = async (context, next) => {
  const own = new URL(`http://127.0.0.1:${context.env.incoming.socket.localPort}`)
  const { host, origin = own.origin } = context.req.header()
  if (host !== own.host || origin !== own.origin) {
    throw new HTTPException(403, { message: `The console answers only its own page, at ${own.origin}.` })
  }
  await next()
}

/** In a header, not a cookie: a browser would send a cookie to every other port of 127.0.0.1 too. */
function requireToken(token: string): MiddlewareHandler {
  const refusal = {
    message: {
      message: 'This page is not signed in. Open the link that “reprieve console” printed, then come back to this tab.',
    },
  }
  return bearerAuth({
    token,
    noAuthenticationHeader: refusal,
    invalidAuthenticationHeader: refusal,
    invalidToken: refusal,
  })
}
