import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'

interface Manifest {
  version?: string
  license?: string | { type: string }
  author?: string | { name: string }
  bin?: Record<string, string>
  dependencies?: Record<string, string>
  optionalDependencies?: Record<string, string>
  peerDependencies?: Record<string, string>
  peerDependenciesMeta?: Record<string, { optional?: boolean }>
}

/** Matches the names of the AWS SDK's packages, and of those that it brings. */
export const AWS_SDK = /^(@aws(-sdk|-crypto)?\/|@smithy\/|tslib$)/

/** The installed package that a source file belongs to. The path is as esbuild writes it, with forward slashes. */
export function packageOf(file: string): { name: string; folder: string } | undefined {
  const [folder, name] = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file) ?? []
  return folder && name ? { name, folder } : undefined
}

export function manifestOf(folder: string): Manifest {
  const file = join(folder, 'package.json')
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {}
}

/** The real folder of the package that code in `from` would get by that name. */
export function findPackage(name: string, from: string): string | undefined {
  const folder = join(from, 'node_modules', name)
  if (existsSync(folder)) return realpathSync(folder)
  return dirname(from) === from ? undefined : findPackage(name, dirname(from))
}

/** Every file under a folder, sorted. */
export function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
}

/** The node_modules folders in which a file of this folder finds its packages. */
export function packageFolders(folder: string): string[] {
  const places = createRequire(resolve(folder, 'package.json')).resolve.paths('any') ?? []
  return places.filter((place) => existsSync(place))
}

export function isInstalled(name: string, folder: string): boolean {
  return packageFolders(folder).some((place) => existsSync(join(place, name, 'package.json')))
}
