import { join, relative, resolve, sep } from 'node:path'
import webStreams from 'node:stream/web'
import { type BuildOptions, buildSync, formatMessagesSync, type Message, type Metafile } from 'esbuild'
import { buildWithSources, type Compiled, compileDecorators } from './decorators.ts'
import { AWS_SDK, manifestOf, packageOf } from './packages.ts'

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

// middy imports web streams for response streaming, which no consumer does. They take 3 ms to load.
const LAZY_WEB_STREAMS = `data:text/javascript,for(const name of ${JSON.stringify(Object.keys(webStreams))})
  Object.defineProperty(exports,name,{enumerable:true,get:()=>process.getBuiltinModule("stream/web")[name]})`

const OWN_CODE = join(import.meta.dirname, '..') + sep

/** Runs esbuild on a file that exports `handler`. It runs again where the result would not behave as the source does. */
export function compile(entry: string, options: BuildOptions): Compiled {
  const first = build(entry, options)
  const splitting = !mayReorder(first.metafile)
  const sources = compileDecorators(Object.keys(first.metafile.inputs), options.tsconfig)
  if (!sources) return splitting ? first : build(entry, { ...options, splitting })
  // The metadata keeps imports that were only types before, so the first result cannot vouch for the order.
  return build(entry, { ...options, splitting: false }, sources)
}

/**
 * Splitting moves a module that two chunks share into a third, which runs before both. It may then run before a
 * polyfill that it needs. A CommonJS module runs only when required, and the SDK and Reprieve need no polyfill.
 */
function mayReorder({ inputs, outputs }: Metafile): boolean {
  const isSafe = (path: string) =>
    inputs[path]?.format === 'cjs' || resolve(path).startsWith(OWN_CODE) || AWS_SDK.test(packageOf(path)?.name ?? '')
  return Object.values(outputs)
    .filter(({ entryPoint }) => !entryPoint)
    .flatMap((chunk) => Object.entries(chunk.inputs))
    .some(([path, { bytesInOutput }]) => bytesInOutput > 0 && !isSafe(path))
}

function build(entry: string, options: BuildOptions, sources?: Record<string, string>): Compiled {
  const root = process.cwd()
  const settings = {
    ...BUNDLE_SETTINGS,
    ...options,
    alias: { http: LAZY_HTTP, 'node:http': LAZY_HTTP, 'node:stream/web': LAZY_WEB_STREAMS, ...options.alias },
    // esbuild drops its own `module` condition when it is given any, and a package could then be bundled twice.
    conditions: ['module', ...(options.conditions ?? [])],
    define: { ...COMMONJS_PATHS, ...options.define },
    // Naming the export makes its absence an error now, and finds it in a CommonJS entry too.
    stdin: { contents: `export { handler } from ${JSON.stringify(`./${relative(root, entry)}`)}`, resolveDir: root },
    // Source maps name files from here, so they are the same on every machine, wherever the bundle is put.
    absWorkingDir: root,
    outdir: root,
    write: false,
    metafile: true,
  } satisfies BuildOptions
  try {
    return sources ? buildWithSources(settings, sources) : buildSync(settings)
  } catch (error) {
    const errors: Message[] = Object(error).errors ?? []
    if (errors.length === 0) throw error
    const external = options.external ?? []
    const optional = errors.flatMap(optionalModuleIn).filter((name) => !external.includes(name))
    if (optional.length > 0) return build(entry, { ...options, external: [...external, ...optional] }, sources)
    throw new Error(explain(entry, errors))
  }
}

/**
 * Drivers and ORMs load on demand what a team may never have installed: pg-native, or each of Knex's dialects. Such a
 * module is left out, as Node would leave it, unless the package says that it depends on it.
 */
function optionalModuleIn({ text, location }: Message): string[] {
  const name = /^Could not resolve "((?:@[^/"]+\/)?[^./"][^/"]*)[^"]*"$/.exec(text)?.[1]
  const dependent = packageOf(location?.file ?? '')
  const onDemand = /\b(require|import)\(/.test(location?.lineText ?? '')
  if (!name || !dependent || !onDemand) return []
  return manifestOf(dependent.folder).dependencies?.[name] ? [] : [name]
}

function explain(entry: string, errors: Message[]): string {
  if (errors.some(({ text }) => /^No matching export .* for import "handler"$/.test(text))) {
    return `${entry} does not export "handler". Write: export const handler = consumer({ … })`
  }
  const native = errors.find(({ text }) => text.includes('".node" files'))
  const name = native && packageOf(native.location?.file ?? '')?.name
  if (name) return `${entry} cannot be bundled, because ${name} has native code. Add it to bundling.nodeModules.`
  const details = formatMessagesSync(errors, { kind: 'error' }).join('').trimEnd()
  const advice = errors.some(isMissingExport)
    ? '\n\nIf that package exports its source under a condition of its own, name it in bundling.conditions.'
    : ''
  return `${entry} cannot be bundled.\n\n${details}${advice}`
}

/** The package was found, but its package.json leads to no file. */
function isMissingExport({ text, notes }: Message): boolean {
  return text.startsWith('Could not resolve') && notes.some(({ location }) => location?.file.endsWith('package.json'))
}
