// `emitDecoratorMetadata` needs a type checker, so esbuild ignores it. NestJS, TypeORM and tsyringe cannot work without
// it. Files that use it are compiled by the project's own TypeScript, and esbuild bundles the result in their place.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, parse, relative, resolve } from 'node:path'
import type { BuildOptions, Metafile } from 'esbuild'
import { findTsconfig, parseTsconfig } from 'get-tsconfig'
import { findPackage, manifestOf, packageOf } from './packages.ts'

const TYPESCRIPT_FILE = /\.[cm]?ts$/
// A false match, in a comment for example, costs only time.
const DECORATOR = /^\s*(export\s+)?@[\w$]|[(,]\s*@[\w$.]+\(/m

/** The JavaScript of each source file that needs decorator metadata, by its path. Undefined if none does. */
export function compileDecorators(inputs: string[], tsconfig?: string): Record<string, string> | undefined {
  const byConfig = new Map<string, string[]>()
  for (const input of inputs.filter((input) => TYPESCRIPT_FILE.test(input) && !packageOf(input))) {
    const file = resolve(input)
    const config = DECORATOR.test(readFileSync(file, 'utf8')) && (tsconfig ?? findTsconfig(dirname(file)))
    if (config) byConfig.set(resolve(config), [...(byConfig.get(resolve(config)) ?? []), file])
  }
  const compiled = [...byConfig]
    .filter(([config]) => parseTsconfig(config).compilerOptions?.emitDecoratorMetadata)
    .flatMap(([config, files]) => runTsc(config, files))
  return compiled.length > 0 ? Object.fromEntries(compiled) : undefined
}

function runTsc(config: string, files: string[]): [string, string][] {
  const typescript = findPackage('typescript', dirname(config))
  if (!typescript) {
    throw new Error(
      `${config} sets emitDecoratorMetadata, which only TypeScript's own compiler can honour. ` +
        'Run: npm install --save-dev typescript',
    )
  }
  // Beside the team's own, so that it finds the same packages of types.
  const outDir = mkdtempSync(join(dirname(config), '.reprieve-'))
  try {
    const rootDir = parse(config).root
    // TypeScript 5 would default to ES5, whose classes cannot extend a library's.
    const target = parseTsconfig(config).compilerOptions?.target ?? 'es2022'
    const compilerOptions = { ...EMIT_ONLY, target, rootDir, outDir }
    writeFileSync(
      join(outDir, 'tsconfig.json'),
      JSON.stringify({ extends: config, compilerOptions, files, include: [] }),
    )
    const tsc = join(typescript, manifestOf(typescript).bin?.tsc ?? 'bin/tsc')
    const { stdout, stderr } = spawnSync(process.execPath, [tsc, '--project', outDir], { encoding: 'utf8' })
    return files.map((file) => {
      const output = join(outDir, relative(rootDir, file)).replace(/ts$/, 'js')
      if (existsSync(output)) return [file, withSourceMap(output, file)]
      throw new Error(`TypeScript could not compile ${file} for emitDecoratorMetadata.\n\n${stdout}${stderr}`)
    })
  } finally {
    rmSync(outDir, { recursive: true, force: true })
  }
}

/** Overrides whatever a project says about checking and output. Imports are left as written, for esbuild to resolve. */
const EMIT_ONLY = {
  noCheck: true,
  noEmit: false,
  noEmitOnError: false,
  emitDeclarationOnly: false,
  declaration: false,
  declarationMap: false,
  composite: false,
  incremental: false,
  tsBuildInfoFile: null,
  declarationDir: null,
  allowImportingTsExtensions: false,
  module: 'preserve',
  moduleResolution: 'bundler',
  rewriteRelativeImportExtensions: false,
  sourceMap: true,
  inlineSourceMap: false,
}

/** Inlines the map, and points it at the source, since the output is read as if it were in the source's place. */
function withSourceMap(output: string, source: string): string {
  const map = { ...JSON.parse(readFileSync(`${output}.map`, 'utf8')), sourceRoot: '', sources: [parse(source).base] }
  const url = `data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString('base64')}`
  return readFileSync(output, 'utf8').replace(/(?<=^\/\/# sourceMappingURL=).*/m, url)
}

// esbuild takes plugins only in its asynchronous API, and a CDK construct cannot wait. So this runs in a child process.
const BUILD_WITH_SOURCES = `
  const { esbuild, options, sources } = JSON.parse(require('node:fs').readFileSync(0, 'utf8'))
  const load = ({ path }) => (sources[path] ? { contents: sources[path], loader: 'js' } : undefined)
  const plugins = [{ name: 'sources', setup: (build) => build.onLoad({ filter: /ts$/ }, load) }]
  require(esbuild).build({ ...options, plugins })
    .then(({ outputFiles, metafile }) => ({ outputFiles: outputFiles.map(({ path, text }) => ({ path, text })), metafile }))
    .catch(({ message, errors }) => ({ failure: { message, errors } }))
    .then((result) => process.stdout.write(JSON.stringify(result)))`

export interface Compiled {
  outputFiles: { path: string; text: string }[]
  metafile: Metafile
}

/** Like esbuild's `buildSync`, with these texts in place of the files at their paths. */
export function buildWithSources(options: BuildOptions, sources: Record<string, string>): Compiled {
  const input = JSON.stringify({ esbuild: createRequire(import.meta.url).resolve('esbuild'), options, sources })
  const flags = ['--input-type=commonjs', '--eval', BUILD_WITH_SOURCES]
  const output = execFileSync(process.execPath, flags, { input, encoding: 'utf8', maxBuffer: 2 ** 30 })
  const { failure, ...result } = JSON.parse(output)
  if (failure) throw Object.assign(new Error(), failure)
  return result
}
