import { succeeding } from '../rig/loads.ts'
import { BESIDE_POWERTOOLS, type Measure } from '../rig/report.ts'
import { field, type Plan, REPRIEVE, SIDES, underLoad } from '../rig/turns.ts'

type Case = [name: string, what: string, plan: Plan, cpuRatio?: number]

function cpuAndWall(cases: Case[], sides = SIDES): Measure {
  return {
    columns: BESIDE_POWERTOOLS,
    async run() {
      const rows = []
      for (const [name, what, plan, ratio] of cases) {
        const samples = await underLoad(sides, { turns: [3, 5], ...plan })
        rows.push(
          {
            name: `${name}Cpu`,
            label: `${what}: CPU a message, µs`,
            samples: field(samples, 'cpuUs'),
            target: ratio && { ratio },
          },
          { name: `${name}Wall`, label: `${what}: wall time a batch, ms`, samples: field(samples, 'wallMs') },
        )
      }
      return rows
    },
  }
}

export const bodies = cpuAndWall([
  ['body100B', 'Bodies of 100 B', { load: succeeding(10, 100), batches: 40 }],
  ['body10KB', 'Bodies of 10 KB', { load: succeeding(10, 10_000), batches: 40 }, 2],
  // No more fit in one event.
  ['body1MiB', 'Bodies of 1 MiB, 4 to a batch', { load: succeeding(4, 2 ** 20), batches: 2 }, 1.5],
])

export const batches = cpuAndWall(
  [
    ['batchOf1', 'Batches of 1', { load: succeeding(1), batches: 60 }],
    ['batchOf1000', 'Batches of 1,000, 50 at once', { load: succeeding(1000, 100), batches: 1, turns: [2, 3] }],
    ['batchOf10000', 'Batches of 10,000, 50 at once', { load: succeeding(10_000, 100), batches: 1, turns: [0, 1] }],
  ],
  { ...SIDES, reprieve: { ...REPRIEVE, env: { CONCURRENCY: '50' } } },
)

const inGroups = (groups: number) => () => ({ ...succeeding(10)(), groups })

export const fifo = cpuAndWall([
  ['fifoOneGroup', 'FIFO, 10 of one group', { load: inGroups(1), batches: 6, fifo: true }],
  ['fifoTenGroups', 'FIFO, 10 groups', { load: inGroups(10), batches: 6, fifo: true }],
])

export const versionGuard = cpuAndWall([['versionGuard', 'The version guard', { load: succeeding(10), batches: 40 }]], {
  reprieve: { ...REPRIEVE, env: { VERSION_GUARD: 'true' } },
})
