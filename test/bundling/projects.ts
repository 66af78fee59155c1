import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { afterAll } from 'vitest'

/** A folder that lasts as long as the test file. `project` writes files into it, and returns the path of the first. */
export function scratchProjects() {
  const scratch = mkdtempSync(join(tmpdir(), 'reprieve-bundling-'))
  afterAll(() => rmSync(scratch, { recursive: true }))

  function project(files) {
    const root = mkdtempSync(join(scratch, 'project '))
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true })
      writeFileSync(join(root, path), text)
    }
    return join(root, Object.keys(files)[0])
  }
  return { scratch, project }
}
