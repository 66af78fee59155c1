import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, sep } from 'node:path'
import { filesIn, findPackage, manifestOf } from './packages.ts'

/** Where a bundle will run: on Lambda, by its architecture, or on this machine. */
export type Target = 'arm64' | 'x86_64' | 'local'

const PLATFORMS = { arm64: { cpu: 'arm64', elfMachine: 0xb7 }, x86_64: { cpu: 'x64', elfMachine: 0x3e } }
const LAMBDA_NODE_VERSION = '24.0.0'

interface Installed {
  name: string
  folder: string
}

/**
 * Puts packages in a bundle's node_modules. They are copied as they are installed here, which needs no network and
 * suits any package manager. Only if their native code is for another platform does npm fetch them for Lambda's.
 */
export function addNodeModules(names: string[], searchFrom: string[], outdir: string, target: Target): void {
  const packages = names.map((name) => {
    const folder = searchFrom.map((from) => findPackage(name, from)).find(Boolean)
    if (!folder) throw new Error(`bundling.nodeModules names ${name}, which is not installed. Run: npm install ${name}`)
    return { name, folder }
  })
  const foreign = target === 'local' ? [] : packages.filter(({ folder }) => !runsOn(target, folder))
  if (target !== 'local' && foreign.length > 0) install(foreign, outdir, target)
  const rest = packages.filter(({ name }) => !existsSync(join(outdir, 'node_modules', name)))
  copy(rest, outdir)
}

/** Lays packages out as npm would: at the top, or under their dependent where another version has taken that place. */
function copy(packages: Installed[], outdir: string): void {
  const placed = new Map<string, string>()
  // `scopes` are the folders whose node_modules a dependent searches, nearest first.
  const pending = packages.map((each) => ({ ...each, scopes: [outdir] }))
  for (const { name, folder, scopes } of pending) {
    const visible = scopes.map((scope) => join(scope, 'node_modules', name)).find((path) => existsSync(path))
    if (visible && placed.get(visible) === folder) continue
    const home = visible ? scopes : [outdir]
    const destination = join(home[0] ?? outdir, 'node_modules', name)
    const filter = (path: string) => path !== join(folder, 'node_modules')
    cpSync(folder, destination, { recursive: true, dereference: true, filter })
    placed.set(destination, folder)
    pending.push(...dependenciesOf(folder).map((each) => ({ ...each, scopes: [destination, ...home] })))
  }
}

function dependenciesOf(folder: string): Installed[] {
  const { dependencies, optionalDependencies, peerDependencies = {}, peerDependenciesMeta } = manifestOf(folder)
  const peers = Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta?.[name]?.optional)
  return [...Object.keys({ ...dependencies, ...optionalDependencies }), ...peers].flatMap((name) => {
    const found = findPackage(name, folder)
    return found ? [{ name, folder: found }] : []
  })
}

/** True if neither a package nor its dependencies have native code, or some of it is built for the target. */
function runsOn(target: keyof typeof PLATFORMS, root: string): boolean {
  const folders = new Set([root])
  for (const folder of folders) {
    for (const dependency of dependenciesOf(folder)) folders.add(dependency.folder)
  }
  const addons = [...folders].flatMap(filesIn).filter((file) => file.endsWith('.node'))
  const fits = (addon: Buffer) =>
    addon.toString('latin1', 0, 4) === '\x7fELF' && addon.readUInt16LE(18) === PLATFORMS[target].elfMachine
  return addons.length === 0 || addons.some((file) => fits(readFileSync(file)))
}

function install(packages: Installed[], outdir: string, target: keyof typeof PLATFORMS): void {
  const { cpu } = PLATFORMS[target]
  const advice = "Set the consumer's architecture to that of this machine, or deploy the package in a layer."
  const refuse = ({ name }: Installed) => new Error(`${name} has no native code for Linux on ${target}. ${advice}`)
  // A package of the team's own workspace is not in the registry. One there of the same name is a stranger's.
  const own = packages.find(({ folder }) => !folder.split(sep).includes('node_modules'))
  if (own) throw refuse(own)

  const dependencies = Object.fromEntries(packages.map(({ name, folder }) => [name, manifestOf(folder).version]))
  writeFileSync(join(outdir, 'package.json'), JSON.stringify({ dependencies }))
  // The team's lock file pins the packages' own dependencies, and its .npmrc names their registry.
  const settings = ['package-lock.json', '.npmrc'].filter((file) => existsSync(file))
  for (const file of settings) cpSync(file, join(outdir, file))
  // Install scripts that download a binary read these.
  const prebuilt = { npm_config_platform: 'linux', npm_config_arch: cpu, npm_config_target: LAMBDA_NODE_VERSION }
  const command = `npm install --prefix . --os linux --libc glibc --cpu ${cpu} --no-bin-links --no-audit --no-fund`
  const npm = spawnSync(command, { cwd: outdir, env: { ...process.env, ...prebuilt }, shell: true, encoding: 'utf8' })
  for (const file of ['package.json', 'package-lock.json', '.npmrc', 'node_modules/.package-lock.json']) {
    rmSync(join(outdir, file), { force: true })
  }

  if (npm.status !== 0) {
    throw new Error(`npm could not install bundling.nodeModules for Linux on ${target}. ${advice}\n\n${npm.stderr}`)
  }
  const foreign = packages.find(({ name }) => !runsOn(target, join(outdir, 'node_modules', name)))
  if (foreign) throw refuse(foreign)
}
