/** What to say when a consumer fails for want of something that its bundle left out. */

const MISSING_FILE = /\bENOENT\b|Cannot find (module|package)|Could not (load|locate) the .*(module|bindings)|\.node\b/

export const LEFT_OUT =
  'A bundle holds only code, here as on Lambda. Name a package that has native code or files of its own in ' +
  'bundling.nodeModules. Name a file that your code reads in bundling.copyFiles, and read it from import.meta.dirname.'

export function lacksFile(errorText: string): boolean {
  return MISSING_FILE.test(errorText)
}

export class LoadError extends Error {
  /** The packages that threw it, of those that may not work bundled. */
  readonly packages: string[]

  constructor(entry: string, cause: unknown, suspects: string[]) {
    const { message = '', stack = '' } = Object(cause)
    const packages = suspects.filter((name) => stack.replaceAll('\\', '/').includes(`node_modules/${name}/`))
    const source = packages.length > 0 ? `The error comes from ${packages.join(', ')}. ` : ''
    const advice = source || lacksFile(message) ? `\n\n${source}${LEFT_OUT}` : ''
    super(`${entry} did not load. ${message}${advice}`, { cause })
    this.packages = packages
  }
}
