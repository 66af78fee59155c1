import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import first from './0.1.0/resources.json' with { type: 'json' }
import bigger from './0.2.0/bigger-resources.json' with { type: 'json' }
import second from './0.2.0/resources.json' with { type: 'json' }
import { biggerStatefulResources } from './bigger-stacks.ts'
import { statefulResources } from './stacks.ts'

test.each([
  ['0.1.0', first, statefulResources],
  ['0.2.0', second, statefulResources],
  ['0.2.0 with a watched queue and grants', bigger, biggerStatefulResources],
])('a stack of %s keeps every resource that holds data, and nothing would replace one', (_, deployed, synthesize) => {
  const outdir = mkdtempSync(join(tmpdir(), 'reprieve-upgrade-'))
  onTestFinished(() => rmSync(outdir, { recursive: true }))
  expect(synthesize(outdir)).toMatchObject(deployed)
})
