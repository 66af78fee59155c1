import assert from 'node:assert/strict'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { order, times } from '../rig/loads.ts'
import { teamsProject } from '../rig/project.ts'
import { ALONE, AT_TWO_SIZES, type Measure, repeated, rowsAtTwoSizes } from '../rig/report.ts'

const START_KIT = `
  import { consumer } from 'sqs-reprieve'
  import { startLocal } from 'sqs-reprieve/testing'
  import * as z from 'zod'
  const handler = consumer({ schema: z.object({}), handle: () => console.log('handled') })
  const local = await startLocal(process.argv[2] ?? handler)
  await local.send(process.argv[3] ?? {})
  await local.settle()
  console.log(local.logs()[0].text)
  await local.stop()`

const SYNTH = `
  import { App, Stack } from 'aws-cdk-lib'
  import { Reprieve } from 'sqs-reprieve/cdk'
  const app = new App({ outdir: process.argv[3] })
  const reprieve = new Reprieve(new Stack(app, 'Shop'), 'Reprieve')
  for (let n = 0; n < Number(process.argv[2]); n++) reprieve.addConsumer('c' + n, { entry: 'consumer' + n + '.ts' })
  const resources = Object.values(app.synth().stacks[0].template.Resources)
  console.log(resources.filter(({ Type }) => Type === 'AWS::Lambda::EventSourceMapping').length)`

export const startUp: Measure = {
  columns: ALONE,
  async run() {
    const { command, write, time } = await teamsProject()
    write('kit.mjs', START_KIT)
    const cases: [name: string, label: string, args: string[], printed: RegExp][] = [
      ['node', 'Node alone, which each line below includes, ms', ['--print', '1'], /1/],
      ['command', '`reprieve --help`, ms', [command, '--help'], /Usage: reprieve/],
      ['kit', 'The test kit: import, start, one message and stop, ms', ['kit.mjs'], /done|handled/],
      ['kitWithFile', 'The same, with a file that it bundles, ms', ['kit.mjs', 'consumer.ts', order()], /done/],
    ]
    const rows = []
    for (const [name, label, args, printed] of cases) {
      const reprieve = await repeated(5, async () => {
        const { ms, stdout } = await time(...args)
        assert.match(stdout, printed)
        return ms
      })
      rows.push({ name: `${name}StartUp`, label, samples: { reprieve } })
    }
    return rows
  },
}

async function runOf(count: number) {
  const { command, write, time } = await teamsProject()
  write('messages.jsonl', times(count, order).join('\n'))
  const { ms, stdout } = await time(command, 'run', 'consumer.ts', 'messages.jsonl', '--json')
  assert.equal(JSON.parse(stdout).done, count)
  return { run: [ms] }
}

export const run: Measure = {
  columns: AT_TWO_SIZES,
  run: async () =>
    rowsAtTwoSizes(await runOf(1000), await runOf(10_000), { run: '`reprieve run` on 1,000 and 10,000 messages, ms' }),
}

/** Each consumer has a file of its own, so each is bundled. */
async function synthOf(consumers: number) {
  const { folder, write, time } = await teamsProject()
  write('app.mjs', SYNTH)
  for (let n = 0; n < consumers; n++) cpSync(join(folder, 'consumer.ts'), join(folder, `consumer${n}.ts`))
  const { ms, stdout } = await time('app.mjs', String(consumers), `cdk.out.${consumers}`)
  assert.equal(Number(stdout), consumers)
  return { synth: [ms] }
}

export const synth: Measure = {
  columns: AT_TWO_SIZES,
  run: async () =>
    rowsAtTwoSizes(await synthOf(1), await synthOf(10), { synth: 'Synthesizing an app of 1 and 10 consumers, ms' }),
}
