import type { HttpBindings } from '@hono/node-server'
import type { MiddlewareHandler } from 'hono'
import { bearerAuth } from 'hono/bearer-auth'
import { HTTPException } from 'hono/http-exception'
import { NONCE, secureHeaders } from 'hono/secure-headers'

/** Nothing runs, loads or connects but the page's own files, and no string can become markup. */
export const strictHeaders = secureHeaders({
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
export const ownPageOnly: MiddlewareHandler<{ Bindings: HttpBindings }> = async (context, next) => {
  const own = new URL(`http://127.0.0.1:${context.env.incoming.socket.localPort}`)
  const { host, origin = own.origin } = context.req.header()
  if (host !== own.host || origin !== own.origin) {
    throw new HTTPException(403, { message: `The console answers only its own page, at ${own.origin}.` })
  }
  await next()
}

/** In a header, not a cookie: a browser would send a cookie to every other port of 127.0.0.1 too. */
export function requireToken(token: string): MiddlewareHandler {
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
