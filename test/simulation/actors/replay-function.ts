import { handler } from '../../../lib/operator/handler.ts'
import { isRefusal } from '../../../lib/operator/protocol.ts'
import type { OperatorCall } from '../journal.ts'
import { Process } from '../world/process.ts'
import type { Simulation } from '../world/simulation.ts'
import type { Team } from './team.ts'

export type Operate = ReturnType<typeof deployFunctions>

/** Deploys both functions. Returns a caller of the replay function, which gives `undefined` if the call fails. */
export function deployFunctions(sim: Simulation, team: Team) {
  const { world, replay, consumer, journal, trace } = sim

  async function invoke(request) {
    const process = new Process(sim, 'replay-function')
    const asked: OperatorCall = { request, process }
    journal.called(asked)
    trace(process.name, 'OPERATE', JSON.stringify(request).slice(0, 300))
    try {
      const answer = await process.invoke(replay, handler, request)
      trace(process.name, 'ANSWER', answer.summary ?? '', answer.trouble ?? '', answer.intake?.problems ?? '')
      asked.answer = answer
      return answer
    } catch (error) {
      trace(process.name, 'ERROR', error.name, error.message)
      const involved = sim.processes.filter((each) => each.startedAt >= process.startedAt && each.role !== 'consumer')
      const hasCause = isRefusal(error) || involved.some((each) => each.metFault || each.death)
      if (!hasCause) journal.find('threw', `The replay function threw ${error.stack}`)
      throw error
    }
  }

  world.lambda.define(replay.functionName, invoke)
  world.lambda.define(consumer.functionName, (request) => {
    const process = new Process(sim, 'dry-run')
    return process.invoke(consumer, team.consumerIn(process), request)
  })
  return (request: object) => invoke(request).catch(() => undefined)
}
