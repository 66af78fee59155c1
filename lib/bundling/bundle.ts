import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { basename, join, relative, resolve } from 'node:path'
import { type BuildOptions, buildSync, formatMessagesSync, type Message } from 'esbuild'

/** The options of esbuild that a team may set. The rest decide the cold start, or whether the bundle loads at all. */
export const BUNDLING_OPTIONS = [
  'alias',
  'define',
  'external',
  'loader',
  'mainFields',
  'nodePaths',
  'tsconfig',
] as const
export type BundlingOptions = Pick<BuildOptions, (typeof BUNDLING_OPTIONS)[number]>

export interface Bundle {
  /** The module that exports `handler`. Its chunks and source maps lie beside it. */
  file: string
  /** Changes when the code does, and only then. */
  version: string
  /** The source files that it holds. */
  inputs: string[]
}

export const BUNDLE_FILE = 'index.mjs'
/** What Lambda is told to call in a bundle. */
export const BUNDLE_HANDLER = 'index.handler'

export const BUNDLE_SETTINGS = {
  bundle: true,
  platform: 'node',
  // The oldest Node that runs the test kit, so that it runs the very code that is deployed.
  target: 'node20.19',
  format: 'esm',
  // Without it, a lazy import is still read and compiled at every cold start.
  splitting: true,
  // The AWS SDK sheds its unused commands only through its ES modules.
  mainFields: ['module', 'main'],
  minify: true,
  // A letter is grouped by its error's name, and its stack is read by whoever is on call.
  keepNames: true,
  sourcemap: true,
  sourcesContent: false,
  // Node prints the line that threw an uncaught error, however long.
  lineLimit: 500,
  entryNames: 'index',
  outExtension: { '.js': '.mjs' },
  // A CommonJS dependency expects `require`, and may land in any chunk.
  banner: { js: 'const require=process.getBuiltinModule("module").createRequire(import.meta.url);' },
  logLevel: 'silent',
} satisfies BuildOptions

const COMMONJS_PATHS = { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' }

// Importing a built-in module runs all of its getters, and from Node 22 those of `http` load the whole of undici.
const LAZY_HTTP = 'data:text/javascript,module.exports=process.getBuiltinModule("http")'

/** Bundles a file that exports `handler` into `outdir`, as Lambda will run it. */
export function bundle(entry: string, outdir: string, options: BundlingOptions = {}): Bundle {
  if (!statSync(entry, { throwIfNoEntry: false })?.isFile()) {
    throw new Error(`There is no file at ${resolve(entry)}. Name the file that exports the consumer as "handler".`)
  }
  const version = createHash('sha256')
  mkdirSync(outdir, { recursive: true })
  const { outputFiles, metafile } = compile(entry, options)
  for (const { path, text } of outputFiles) {
    const name = basename(path)
    const source = metafile.inputs[metafile.outputs[name]?.entryPoint ?? '']
    writeFileSync(join(outdir, name), source?.format === 'cjs' ? text + namedExportsOf(name) : text)
    if (!name.endsWith('.map')) version.update(text)
  }
  return {
    file: resolve(outdir, BUNDLE_FILE),
    version: version.digest('hex').slice(0, 12),
    inputs: Object.keys(metafile.inputs),
  }
}

function compile(entry: string, options: BundlingOptions) {
  const root = process.cwd()
  try {
    return buildSync({
      ...BUNDLE_SETTINGS,
      ...options,
      alias: { http: LAZY_HTTP, 'node:http': LAZY_HTTP, ...options.alias },
      define: { ...COMMONJS_PATHS, ...options.define },
      // Naming the export makes its absence an error now, and finds it in a CommonJS entry too.
      stdin: { contents: `export { handler } from ${JSON.stringify(`./${relative(root, entry)}`)}`, resolveDir: root },
      // Source maps name files from here, so they are the same on every machine, wherever the bundle is put.
      absWorkingDir: root,
      outdir: root,
      write: false,
      metafile: true,
    })
  } catch (error) {
    const errors: Message[] = Object(error).errors ?? []
    if (errors.length === 0) throw error
    const external = options.external ?? []
    const optional = errors.flatMap(optionalModuleIn).filter((name) => !external.includes(name))
    if (optional.length > 0) return compile(entry, { ...options, external: [...external, ...optional] })
    throw new Error(explain(entry, errors))
  }
}

/**
 * esbuild gives a lazily imported CommonJS module only a default export, where Node gives it named ones too.
 * `import()` resolves to whatever a module's `then` hands over, so this puts them back.
 */
function namedExportsOf(chunk: string): string {
  return `import __exports from "./${chunk}";export const then=(resolve)=>resolve({...__exports,default:__exports});\n`
}

/**
 * Drivers and ORMs load on demand what a team may never have installed: pg-native, or each of Knex's dialects. Such a
 * module is left out, as Node would leave it, unless the package says that it depends on it.
 */
function optionalModuleIn({ text, location }: Message): string[] {
  const name = /^Could not resolve "((?:@[^/"]+\/)?[^./"][^/"]*)[^"]*"$/.exec(text)?.[1]
  const dependent = /^.*node_modules\/(?:@[^/]+\/)?[^/]+\//.exec(location?.file ?? '')?.[0]
  const onDemand = /\b(require|import)\(/.test(location?.lineText ?? '')
  if (!name || !dependent || !onDemand) return []
  const manifest = join(dependent, 'package.json')
  const { dependencies = {} } = existsSync(manifest) ? JSON.parse(readFileSync(manifest, 'utf8')) : {}
  return name in dependencies ? [] : [name]
}

function explain(entry: string, errors: Message[]): string {
  if (errors.some(({ text }) => /^No matching export .* for import "handler"$/.test(text))) {
    return `${entry} does not export "handler". Write: export const handler = consumer({ … })`
  }
  return `${entry} cannot be bundled.\n\n${formatMessagesSync(errors, { kind: 'error' }).join('').trimEnd()}`
}
