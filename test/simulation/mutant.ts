import { readFileSync } from 'node:fs'
import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import type { Mutation } from './mutations.ts'
import { planOf } from './plan.ts'
import { playsWatched } from './watched/plan.ts'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const LIB = join(ROOT, 'lib')

/** The file that the mutation breaks, and its broken source. */
export async function mutated({ within, from, to, how }: Mutation) {
  const files = (await readdir(LIB, { recursive: true })).filter(
    (file) => file.startsWith(within) && file.endsWith('.ts'),
  )
  const sources = files.map((file) => ({
    path: join(LIB, file),
    parts: readFileSync(join(LIB, file), 'utf8').split(from),
  }))
  const [found, ...others] = sources.filter(({ parts }) => parts.length > 1)
  if (found?.parts.length === 2 && others.length === 0) return { target: found.path, contents: found.parts.join(to) }
  throw new Error(
    `The mutation "${how}" no longer applies: lib/${within} must have ${JSON.stringify(from)} exactly once. ` +
      'Update it in test/simulation/mutations.ts.',
  )
}

/** The simulation, bundled with the broken product. No file of the product is changed. */
async function mutantOf(mutation: Mutation) {
  const { target, contents } = await mutated(mutation)
  // From here the bundle finds its packages.
  const cache = join(ROOT, 'node_modules/.cache')
  await mkdir(cache, { recursive: true })
  const folder = await mkdtemp(join(cache, 'mutant-'))
  const outfile = join(folder, 'mutant.mjs')
  try {
    await build({
      stdin: {
        contents: `export * from './play.ts'; export * from './world/database.ts'`,
        resolveDir: join(ROOT, 'test/simulation'),
      },
      outfile,
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'esm',
      plugins: [
        {
          name: 'mutation',
          setup: ({ onLoad }) =>
            onLoad({ filter: /\.ts$/ }, ({ path }) => (path === target ? { contents, loader: 'ts' } : undefined)),
        },
      ],
    })
    return await import(pathToFileURL(outfile).href)
  } finally {
    await rm(folder, { recursive: true })
  }
}

/** Any change to the product's calls changes what a seed meets, so the seeds after the recorded one are tried too. */
export async function seedThatCatches(mutation: Mutation, tries: number): Promise<number | undefined> {
  const { play, stopDatabase } = await mutantOf(mutation)
  try {
    for (let seed = mutation.seed, left = tries; left > 0; seed++) {
      if (!suits(seed, mutation)) continue
      left--
      const { findings } = await play(seed)
      if (findings.some(({ kind }) => kind === mutation.finds)) return seed
    }
    return undefined
  } finally {
    await stopDatabase()
  }
}

function suits(seed: number, { breaks, needs = {} }: Mutation): boolean {
  if (breaks === 'watched queue') return playsWatched(seed)
  if (playsWatched(seed)) return false
  const plan = planOf(seed)
  // PGlite takes seconds to start.
  if (plan.ledger === 'postgres' && !needs.ledger) return false
  return fits(plan, needs)
}

function fits(actual: unknown, wanted: unknown): boolean {
  if (typeof wanted === 'object') return Object.entries(wanted).every(([name, value]) => fits(actual?.[name], value))
  return (typeof wanted === 'boolean' ? Boolean(actual) : actual) === wanted
}
