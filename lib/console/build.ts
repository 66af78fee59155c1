import { mkdir, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { licencesOf } from '../bundling/licences.ts'

/** The page's files, by name. */
export type Assets = Map<string, string>

const SOURCE = fileURLToPath(new URL('page', import.meta.url))

/** Bundles the page into `folder`. The published server reads it from `assets`, beside itself. */
export async function buildConsole(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true })
  for (const [name, text] of await bundlePage()) await writeFile(join(folder, name), text)
}

export async function bundlePage(): Promise<Assets> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: SOURCE,
    entryPoints: { main: 'main.tsx', style: 'styles/index.css', icon: 'icon.svg' },
    loader: { '.svg': 'copy' },
    outdir: 'assets',
    bundle: true,
    // The editor is most of the code, and only a letter's screen imports it.
    splitting: true,
    format: 'esm',
    target: 'es2023',
    mainFields: ['module', 'main'],
    minify: true,
    banner: { js: '/*! Includes the packages named in LICENSES.txt, under their licences. */' },
    metafile: true,
    write: false,
  })
  const assets = new Map(outputFiles.map(({ path, text }) => [basename(path), text]))
  return assets.set('LICENSES.txt', licencesOf(Object.keys(metafile.inputs), SOURCE))
}
