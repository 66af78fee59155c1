import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Hono } from 'hono'
import { html } from 'hono/html'
import { getMimeType } from 'hono/utils/mime'
import type { Assets } from './build.ts'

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
