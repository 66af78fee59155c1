import { createHash } from 'node:crypto'
import { cpSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, relative, resolve, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import { compile } from './compile.ts'
import { addNodeModules, type Target } from './node-modules.ts'
import type { BundlingOptions } from './options.ts'
import { AWS_SDK, filesIn, packageOf } from './packages.ts'

export interface Bundle {
  /** The module that exports `handler`. Its chunks and source maps lie beside it. */
  file: string
  /** Changes when the code does, and only then. */
  version: string
  /** The source files that it holds. */
  inputs: string[]
  /** The packages in it that may not work bundled. */
  suspects: string[]
  /** What to do if one of those fails at run time. */
  advice?: string
}

export const BUNDLE_FILE = 'index.mjs'
/** What Lambda is told to call in a bundle. */
export const BUNDLE_HANDLER = 'index.handler'

const FILE_LOOKUP = /\b__dirname\b|import\.meta\.(url|dirname)|\.node['"`]/

/** Bundles a file that exports `handler` into `outdir`, which must be empty, as Lambda will run it. */
export function bundle(entry: string, outdir: string, options: BundlingOptions = {}, target: Target = 'arm64'): Bundle {
  if (!statSync(entry, { throwIfNoEntry: false })?.isFile()) {
    throw new Error(`There is no file at ${resolve(entry)}. Name the file that exports the consumer as "handler".`)
  }
  const { nodeModules = [], copyFiles = {}, external = [], ...forEsbuild } = options
  // On this machine a stack can name the real files, wherever the bundle is put.
  const sourceRoot = target === 'local' ? pathToFileURL(process.cwd() + sep).href : undefined
  const { outputFiles, metafile } = compile(entry, {
    ...forEsbuild,
    external: [...external, ...nodeModules],
    sourceRoot,
  })

  mkdirSync(outdir, { recursive: true })
  addNodeModules(nodeModules, [dirname(resolve(entry)), process.cwd()], outdir, target)
  for (const { path, text } of outputFiles) {
    const name = basename(path)
    const source = metafile.inputs[metafile.outputs[name]?.entryPoint ?? '']
    writeFileSync(join(outdir, name), source?.format === 'cjs' ? text + namedExportsOf(name) : text)
  }
  const compiled = outputFiles.map(({ path }) => basename(path))
  for (const [from, to] of Object.entries(copyFiles)) copy(from, to, outdir, compiled)

  const inputs = Object.keys(metafile.inputs)
  const suspects = suspectsIn(inputs)
  return {
    file: resolve(outdir, BUNDLE_FILE),
    version: versionOf(outdir),
    inputs,
    suspects,
    advice: adviceOn(suspects),
  }
}

/**
 * esbuild gives a lazily imported CommonJS module only a default export, where Node gives it named ones too.
 * `import()` resolves to whatever a module's `then` hands over, so this puts them back.
 */
function namedExportsOf(chunk: string): string {
  return `import __exports from "./${chunk}";export const then=(resolve)=>resolve({...__exports,default:__exports});\n`
}

function copy(from: string, to: string, outdir: string, compiled: string[]): void {
  if (!existsSync(from)) throw new Error(`bundling.copyFiles names ${resolve(from)}, which does not exist.`)
  const destination = resolve(outdir, to)
  if (relative(outdir, destination).split(sep)[0] === '..') {
    throw new Error(`bundling.copyFiles would put ${from} at ${to}, outside the bundle. Give a path such as "ca.pem".`)
  }
  const refuseOverwrite = (source: string, target: string) => {
    const name = relative(outdir, target)
    if (!compiled.includes(name)) return true
    throw new Error(`bundling.copyFiles would put ${source} over the bundle's own ${name}. Give it another path.`)
  }
  cpSync(from, destination, { recursive: true, dereference: true, filter: refuseOverwrite })
}

function versionOf(outdir: string): string {
  const hash = createHash('sha256')
  for (const file of filesIn(outdir)) {
    if (!file.endsWith('.map')) hash.update(readFileSync(file))
  }
  return hash.digest('hex').slice(0, 12)
}

function suspectsIn(inputs: string[]): string[] {
  const suspects = new Set<string>()
  for (const input of inputs) {
    const owner = packageOf(input)
    if (!owner || suspects.has(owner.name) || AWS_SDK.test(owner.name) || !existsSync(input)) continue
    if (FILE_LOOKUP.test(readFileSync(input, 'utf8'))) suspects.add(owner.name)
  }
  return [...suspects]
}

/** Only a run can tell whether the code that looks for a file is reached, so this is advice and not an error. */
function adviceOn(suspects: string[]): string | undefined {
  if (suspects.length === 0) return undefined
  return (
    `These packages have native code or look for files beside their own: ${suspects.join(', ')}. ` +
    'If one fails at run time, add it to bundling.nodeModules.'
  )
}
