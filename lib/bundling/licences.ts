import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { manifestOf, packageOf } from './packages.ts'

/** Standard texts by SPDX id, for packages that name a licence but do not ship it. */
const STANDARD_TEXTS = join(import.meta.dirname, 'licence-texts')

/**
 * The version and licence of each package that a bundle holds. `inputs` are its source files, as esbuild names them
 * from `root`.
 */
export function licencesOf(inputs: string[], root: string): string {
  const owners = inputs.flatMap((input) => packageOf(input) ?? [])
  const names = new Map(owners.map(({ name, folder }) => [resolve(root, folder), name]))
  // One version may be installed in several places.
  const entries = new Set(Array.from(names, ([folder, name]) => entryOf(name, folder)))
  return [...entries].sort().join('\n')
}

function entryOf(name: string, folder: string): string {
  const { version, license } = manifestOf(folder)
  const id = typeof license === 'object' ? license.type : license
  const shipped = textsIn(folder, /^(licen[cs]e|copying)/i)
  const terms = shipped.length > 0 ? shipped : standardTerms(folder, id)
  const heading = `=== ${name} ===\nVersion: ${version}\nLicence: ${id ?? 'as below'}`
  return `${[heading, ...terms, ...textsIn(folder, /^notice/i)].join('\n\n')}\n`
}

function standardTerms(folder: string, id: string | undefined): string[] {
  const file = join(STANDARD_TEXTS, `${id}.txt`)
  if (!existsSync(file)) {
    throw new Error(
      `${folder} is bundled, but has no licence text, and its package.json names ${id ?? 'no licence'}. ` +
        `Add that licence's text to ${STANDARD_TEXTS}, or do not bundle the package.`,
    )
  }
  const { author } = manifestOf(folder)
  const copyright = /\bCopyright (\(c\)|©|\d).*/.exec(textsIn(folder, /^readme/i).join('\n'))?.[0]
  const credit = copyright ?? `Author: ${(typeof author === 'object' ? author.name : author) ?? 'not named'}`
  const note = 'The package ships no licence file. This is the standard text of the licence that it names.'
  return [note, credit, readFileSync(file, 'utf8').trimEnd()]
}

function textsIn(folder: string, names: RegExp): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && names.test(entry.name))
    .map(({ name }) => readFileSync(join(folder, name), 'utf8').trimEnd())
}
