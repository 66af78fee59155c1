import { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { HTTPException } from 'hono/http-exception'
import { changesNothing, type Request } from '../operator/protocol.ts'

/** `signal` aborts when the page stops waiting. */
export type Operate = (request: Request, signal: AbortSignal) => Promise<unknown>

// All that Lambda accepts in one invocation.
const MAX_REQUEST_BYTES = 6 * 1024 * 1024

/** Passes the page's requests to the replay function, and its answers back. */
export function apiRoutes(operate: Operate, session: Session): Hono {
  const limit = bodyLimit({
    maxSize: MAX_REQUEST_BYTES,
    onError: () => {
      throw new HTTPException(413, { message: 'The request is over 6 MB, which is all that Lambda accepts.' })
    },
  })
  return new Hono()
    .use(async (context, next) => {
      context.header('Cache-Control', 'no-store')
      await next()
    })
    .get('/session', (context) => context.json(session))
    .post('/operate', limit, async (context) => {
      const request = await context.req.json().catch(() => undefined)
      if (typeof request !== 'object' || request === null || Array.isArray(request)) {
        throw new HTTPException(400, { message: 'The request must be a JSON object.' })
      }
      if (session.readOnly && !changesNothing(request)) {
        throw new HTTPException(403, { message: 'This console is read-only. Start it without --read-only to do that.' })
      }
      return context.json(await operate(request, context.req.raw.signal))
    })
}

/** What the page is told about the command that serves it. */
export interface Session {
  title: string
  readOnly: boolean
}
