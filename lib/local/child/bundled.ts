import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { bundle } from '../../bundling/bundle.ts'
import type { BundlingOptions } from '../../bundling/options.ts'
import { childProcess } from './runtime.ts'

/** Bundles a consumer's file as the construct would, to run in a process of its own. */
export function bundled(entry: string, { memoryMb, bundling }: { memoryMb?: number; bundling?: BundlingOptions } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'reprieve-'))
  const remove = () => rmSync(folder, { recursive: true, force: true })
  try {
    const { file, version, suspects } = bundle(entry, folder, bundling, 'local')
    return { runtime: childProcess(file, { memoryMb, shownAs: entry, suspects }), version, remove }
  } catch (error) {
    remove()
    throw error
  }
}
