import type { BuildOptions } from 'esbuild'
import { isObject } from '../message/json.ts'
import { refuseUnknownKeys } from '../spelling.ts'

/** The options of esbuild that a team may set. The rest decide the cold start, or whether the bundle loads at all. */
type EsbuildOption = 'alias' | 'conditions' | 'define' | 'external' | 'loader' | 'mainFields' | 'nodePaths' | 'tsconfig'

export interface BundlingOptions extends Pick<BuildOptions, EsbuildOption> {
  /** Packages to deploy whole, with their dependencies: those that have native code, or read files of their own. */
  nodeModules?: string[]
  /** Files or folders to deploy. Each key is a path from where `cdk` runs, and its value a path in the bundle. */
  copyFiles?: Record<string, string>
}

const isString = (value: unknown) => typeof value === 'string'

const SHAPES = {
  'a string': isString,
  'a list of strings': (value: unknown) => Array.isArray(value) && value.every(isString),
  'an object of strings': (value: unknown) => isObject(value) && Object.values(value).every(isString),
}

const OPTIONS: Record<keyof BundlingOptions, [shape: keyof typeof SHAPES, example: string]> = {
  alias: ['an object of strings', "{ lodash: 'lodash-es' }"],
  conditions: ['a list of strings', "['@shop/source']"],
  copyFiles: ['an object of strings', "{ 'certs/ca.pem': 'ca.pem' }"],
  define: ['an object of strings', "{ DEBUG: 'false' }"],
  external: ['a list of strings', "['pg']"],
  loader: ['an object of strings', "{ '.sql': 'text' }"],
  mainFields: ['a list of strings', "['main']"],
  nodeModules: ['a list of strings', "['sharp']"],
  nodePaths: ['a list of strings', "['vendor']"],
  tsconfig: ['a string', "'tsconfig.app.json'"],
}

/** For the construct and the test kit alike. `owner` is what the user calls the object. */
export function checkBundling(options: BundlingOptions | undefined, owner: string): void {
  if (options === undefined) return
  refuseUnknownKeys(options, Object.keys(OPTIONS), owner)
  for (const [name, [shape, example]] of Object.entries(OPTIONS)) {
    const value = Reflect.get(options, name)
    if (value === undefined || SHAPES[shape](value)) continue
    throw new Error(`${owner}.${name} is ${JSON.stringify(value)}. Give ${shape}, such as ${example}.`)
  }
}
