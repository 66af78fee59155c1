import { readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { manifestOf, packageOf } from './packages.ts'

/** The licence of each package that a bundle holds. `inputs` are its source files, as esbuild names them from `root`. */
export function licencesOf(inputs: string[], root: string): string {
  const packages = new Map<string, string>()
  for (const input of inputs) {
    const owner = packageOf(input)
    if (owner) packages.set(owner.name, resolve(root, owner.folder))
  }
  return Array.from(packages, ([name, folder]) => `=== ${name} ===\n\n${licenceIn(folder)}`)
    .sort()
    .join('\n')
}

function licenceIn(folder: string): string {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name))
  if (file) return readFileSync(join(folder, file), 'utf8')
  // Some packages of the AWS SDK only name theirs.
  const { license } = manifestOf(folder)
  if (!license) throw new Error(`${folder} is bundled, but has no licence to ship with it.`)
  return `${license}\n`
}
