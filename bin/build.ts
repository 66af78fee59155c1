import { spawnSync } from 'node:child_process'
import { chmodSync, cpSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { buildSync } from 'esbuild'
import { BUNDLE_SETTINGS, bundle } from '../lib/bundling/bundle.ts'
import { licencesOf } from '../lib/bundling/licences.ts'
import { buildConsole } from '../lib/console/build.ts'
import manifest from '../package.json' with { type: 'json' }

process.chdir(join(import.meta.dirname, '..'))
rmSync('dist', { recursive: true, force: true })

compile()
const bundled = [...bundle('functions/replay/index.ts', 'dist/functions/replay').inputs, ...bundleExamples()]
writeFileSync('dist/LICENSES.txt', licencesOf(bundled, '.'))
bundleConstructForCommonJs()
await buildConsole('dist/lib/console/assets')
chmodSync(manifest.bin.reprieve, 0o755)

function compile(): void {
  const typescript = dirname(createRequire(import.meta.url).resolve('typescript/package.json'))
  const tsc = spawnSync(process.execPath, [join(typescript, 'bin/tsc'), '-p', 'tsconfig.build.json'], {
    stdio: 'inherit',
  })
  if (tsc.status !== 0) process.exit(tsc.status ?? 1)
  // tsc follows the command's import into the examples, which ship only as a bundle.
  rmSync('dist/functions', { recursive: true, force: true })
  rmSync('dist/bin/examples.d.ts')
}

/** `reprieve dev` runs them where their DynamoDB client is not installed. Returns the bundle's source files. */
function bundleExamples(): string[] {
  const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })
  const { metafile } = buildSync({
    ...BUNDLE_SETTINGS,
    entryPoints: ['bin/examples.ts'],
    outdir: 'dist/bin',
    entryNames: 'examples',
    outExtension: {},
    external: [manifest.name, ...installed],
    splitting: false,
    sourcemap: false,
    metafile: true,
  })
  return Object.keys(metafile.inputs)
}

/** `cdk init` makes a CommonJS app, and Jest cannot require an ES module. */
function bundleConstructForCommonJs(): void {
  buildSync({
    entryPoints: ['lib/cdk/index.ts'],
    outfile: 'dist/lib/cdk/index.cjs',
    bundle: true,
    platform: 'node',
    packages: 'external',
    define: { 'import.meta.dirname': '__dirname' },
  })
  // TypeScript takes a declaration's format from the nearest package.json.
  const isDeclaration = (path: string) => path.endsWith('.d.ts') || statSync(path).isDirectory()
  for (const part of ['cdk', 'bundling', 'policy', 'settings.d.ts', 'duration.d.ts']) {
    cpSync(join('dist/lib', part), join('dist/commonjs', part), { recursive: true, filter: isDeclaration })
  }
  writeFileSync('dist/commonjs/package.json', '{ "type": "commonjs" }\n')
}
