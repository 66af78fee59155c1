import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { html } from 'hono/html'
import { HTTPException } from 'hono/http-exception'
import { getMimeType } from 'hono/utils/mime'
import { changesNothing, type Request } from '../operator/protocol.ts'
import type { Assets } from './build.ts'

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

/** The page's own files. They are the same for everyone, and say nothing of the stack. */
export function pageRoutes(assets: Assets): Hono {
  return new Hono()
    .get('/assets/:name', (context) => {
      const name = context.req.param('name')
      const text = assets.get(name)
      if (text === undefined) return context.notFound()
      return context.body(text, 200, { 'Content-Type': getMimeType(name) ?? 'text/plain' })
    })
    .get('*', (context) => context.html(shell(context.get('secureHeadersNonce'))))
}

const shell = (nonce: string | undefined) => html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <title>Reprieve</title>
    <link rel="icon" href="/assets/icon.svg">
    <link rel="stylesheet" href="/assets/style.css" nonce="${nonce}">
    <script type="module" src="/assets/main.js"></script>
  </head>
  <body></body>
</html>`

/** The package ships the page ready made. Run from source, it is bundled on the spot. */
export async function loadAssets(): Promise<Assets> {
  if (import.meta.url.endsWith('.ts')) return (await import('./build.ts')).bundlePage()
  const folder = fileURLToPath(new URL('assets', import.meta.url))
  const assets: Assets = new Map()
  for (const name of await readdir(folder)) assets.set(name, await readFile(join(folder, name), 'utf8'))
  return assets
}
