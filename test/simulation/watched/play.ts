import { DAY, MINUTE, SWEEP_REQUEST } from '../../../lib/settings.ts'
import { deployFunctions, type Operate } from '../actors/replay-function.ts'
import { Stuck } from '../world/clock.ts'
import { startOperators, startSchedules, startTraffic } from './actors.ts'
import { checkCounts, checkDeaths, checkHandled, checkReceipt, checkSends } from './checks.ts'
import { watchedPlanOf } from './plan.ts'
import { createWatchedSimulation, type WatchedSimulation } from './simulation.ts'

const MAX_SWEEPS = 4

/** Plays one seed of a watched queue: traffic and operators under faults, then the checks, then a repair. */
export async function playWatched(seed: number, print?: (line: string) => void) {
  const sim = createWatchedSimulation(watchedPlanOf(seed), print)
  const { plan, journal, faults } = sim
  sim.trace(JSON.stringify({ ...plan, messages: plan.messages.length }))
  const operate = deployFunctions(sim, undefined)
  const mend = startTraffic(sim)
  startSchedules(sim, operate)
  startOperators(sim, operate)
  sim.clock.after(plan.faultPhaseMs, () => sim.trace('FAULTS STOP'))
  try {
    await recover(sim, operate, mend)
  } catch (error) {
    if (!(error instanceof Stuck)) throw error
    journal.find('stuck', error.message)
  }
  const { played, findings } = journal
  return { seed, messages: plan.messages.length, faults: faults.counts, played, excused: {}, findings }
}

async function recover(sim: WatchedSimulation, operate: Operate, mend: () => void): Promise<void> {
  const { clock, journal, deadLetterQueue } = sim

  async function ask(request: object) {
    // Longer than any index lags.
    await clock.until(clock.sleep(MINUTE))
    const answer = await clock.until(operate(request))
    if (!answer) throw new Stuck(`With no fault about, ${JSON.stringify(request)} got no answer.`)
    return answer
  }

  async function drain(): Promise<void> {
    if (!(await clock.run(clock.now() + DAY))) throw new Stuck('The queue does not drain.')
  }

  /** A run that could not wake itself waits for a sweep. Returns the last answer of `status`. */
  async function settle() {
    for (let sweeps = 0; sweeps < MAX_SWEEPS; sweeps++) {
      await drain()
      const status = await ask({})
      if (status.runs.length === 0 && deadLetterQueue.size() === 0) return status
      await ask(SWEEP_REQUEST)
    }
    throw new Stuck('A run does not end, or the DLQ does not empty.')
  }

  const status = await settle()
  const { letters } = await ask({ action: 'export', where: { status: 'any' }, limit: 100 })
  checkDeaths(sim, letters)
  checkSends(sim, letters)
  checkCounts(sim, letters, status)
  for (const run of (await ask({ action: 'runs' })).runs.filter(({ action }) => action === 'replay')) {
    const { count } = await ask({ action: 'count', where: { run: run.runId, outcome: 'deadAgain' } })
    checkReceipt(sim, letters, run, count)
  }
  if (journal.findings.length > 0) return

  mend()
  if (letters.some(({ status }) => status === 'discarded')) await ask({ action: 'restore', all: true })
  await ask({ action: 'replay', all: true, tolerance: 1 })
  await drain()
  checkHandled(sim)
}
