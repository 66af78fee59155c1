import '../offline.ts'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { availableParallelism } from 'node:os'
import { Command, InvalidArgumentError } from 'commander'
import { type Outcome, play } from './play.ts'
import { failureLines, summaryLines } from './report.ts'
import { stopDatabase } from './world/database.ts'

/** Fewer are not worth another process. */
const MIN_SEEDS_PER_JOB = 50
const SEEDS_PER_REPORT = 500

const wholeFrom = (least: number) => (text: string) => {
  if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text)
  throw new InvalidArgumentError(`Give a whole number from ${least}.`)
}

const { seeds, from, jobs, trace, bail } = new Command('npm run simulate --')
  .description(
    'Drives the consumer and the replay function through seeded histories of faults, and checks the guarantees.',
  )
  .option('--seeds <count>', 'how many histories to play', wholeFrom(1), 200)
  .option('--from <seed>', 'the first seed', wholeFrom(0), 1)
  .option('--jobs <count>', 'processes to use', wholeFrom(1), availableParallelism())
  .option('--trace', 'print all that happens')
  .option('--bail', 'stop at the first seed that fails')
  .parse()
  .opts()

async function playHere(report: (outcome: Outcome) => void): Promise<void> {
  for (let seed = from; seed < from + seeds; seed++) {
    const outcome = await play(seed, trace && console.log).catch((cause) => {
      throw new Error(`The simulation itself failed at seed ${seed}.`, { cause })
    })
    report(outcome)
    if (bail && outcome.findings.length > 0) break
  }
  await stopDatabase()
}

async function playInJobs(count: number, report: (outcome: Outcome) => void): Promise<void> {
  const startOf = (job: number) => from + Math.floor((seeds * job) / count)
  const children = Array.from({ length: count }, (_, job) => {
    const range = ['--from', startOf(job), '--seeds', startOf(job + 1) - startOf(job), '--jobs', 1]
    return fork(process.argv[1], range.map(String), { env: { ...process.env, SIMULATION_JOB: '1' } }).on(
      'message',
      report,
    )
  })
  const ends = await Promise.all(children.map((child) => once(child, 'close')))
  if (ends.some(([code]) => code !== 0)) throw new Error('A job failed, so some seeds were not played.')
}

if (process.env.SIMULATION_JOB) {
  await playHere((outcome) => process.send(outcome))
} else {
  const outcomes: Outcome[] = []
  const report = (outcome: Outcome) => {
    outcomes.push(outcome)
    for (const line of failureLines(outcome)) console.log(line)
    if (outcomes.length % SEEDS_PER_REPORT === 0) console.error(`${outcomes.length} of ${seeds} seeds are played.`)
  }
  const count = trace || bail ? 1 : Math.min(jobs, Math.ceil(seeds / MIN_SEEDS_PER_JOB))
  await (count > 1 ? playInJobs(count, report) : playHere(report))
  console.log(summaryLines(outcomes).join('\n'))
  if (outcomes.some(({ findings }) => findings.length > 0)) process.exitCode = 1
}
