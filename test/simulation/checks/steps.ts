import type { LetterSummary } from '../../../lib/operator/protocol.ts'
import { KEY_MEMORY_MS, SECOND } from '../../../lib/settings.ts'
import { type Execution, nameOf, type SentMessage, type StepRun } from '../journal.ts'
import type { Simulation } from '../world/simulation.ts'

/** The messages whose steps are one and the same: those with its key and route, itself included. */
function sharingSteps({ plan, journal }: Simulation, { key, event }: SentMessage): SentMessage[] {
  const shares = (other: SentMessage) => other.key === key && (!plan.routes || other.event.type === event.type)
  return [...journal.messages.values()].filter(shares)
}

const executionsOf = (messages: SentMessage[]) => messages.flatMap(({ executions }) => executions)
const eventOf = ({ execution }: StepRun) => execution.message.event
const hasFinished = ({ returned, effectAt }: Execution) => returned && effectAt

/** The replays of these messages that had begun by then, and for which an operator had given `redo`. */
function redos({ journal }: Simulation, messages: SentMessage[], by: number) {
  const isAskedFor = (steps: string[]) => journal.operatorCalls.some(({ request }) => `${request.redo}` === `${steps}`)
  return messages.flatMap(({ takings, executions }) =>
    [...takings].flatMap(([generation, { letter }]) => {
      const hasBegun = executions.some((each) => each.generation === generation && each.at <= by)
      return hasBegun && letter.redo?.generation === generation && isAskedFor(letter.redo.steps) ? [letter.redo] : []
    }),
  )
}

/** A recorded step never runs again, and a handler gets the result of its own content's run. */
export function checkSteps(sim: Simulation): void {
  const { journal } = sim
  const latest = new Map<string, StepRun>()
  const usedRedos = new Map<string, Set<object>>()
  for (const run of journal.stepRuns.values()) {
    const { message, process } = run.execution
    const step = `${sharingSteps(sim, message)[0].id} ${run.name}`
    const earlier = latest.get(step)
    latest.set(step, run)
    if (!earlier) continue
    if (!usedRedos.has(step)) usedRedos.set(step, new Set())
    const excuse = isRecorded(earlier, run.at)
      ? excuseForRecorded(sim, earlier, run, usedRedos.get(step))
      : excuseForUnrecorded(sim, earlier, run)
    const where = `in ${earlier.execution.process.name}, and again in ${process.name}`
    if (excuse) journal.excuse(excuse)
    else journal.find('step_repeated', `${run.name} of ${nameOf(message)} ran ${where}.`)
    if (!hasRightKey(sim, earlier, run)) {
      journal.find('wrong_step', `${run.name} of ${nameOf(message)} had the wrong idempotency key ${where}.`)
    }
  }
  for (const execution of executionsOf([...journal.messages.values()])) checkResults(sim, execution)
}

/** The table has taken its result, or `step` has returned it. */
function isRecorded({ recordedAt, execution, name, result }: StepRun, by: number): boolean {
  return recordedAt <= by || execution.stepResults?.[name] === result
}

/** Its work was cut short, or its process died, or faults met every write from then on. */
function excuseForUnrecorded(
  sim: Simulation,
  { execution: { process }, endedAt }: StepRun,
  again: StepRun,
): string | undefined {
  if (!(process.endedAt <= again.at) && !(endedAt <= again.at)) return undefined
  const writes = process.calls.filter(({ about, at }) => about.includes('#steps#') && at >= endedAt)
  const isLost = !endedAt || process.death || writes.filter(({ fault }) => fault).length > 1
  return isLost || wereErased(sharingSteps(sim, again.execution.message), again.at) ? 'step_in_gap' : undefined
}

function excuseForRecorded(sim: Simulation, earlier: StepRun, again: StepRun, used: Set<object>): string | undefined {
  const messages = sharingSteps(sim, again.execution.message)
  const decisions = redos(sim, messages, again.at)
  const redo = decisions.find((each) => each.steps.includes(again.name) && !used.has(each))
  if (redo) used.add(redo)
  if (redo || (decisions.length > 0 && wereErased(messages, again.at))) return 'step_redone'

  // Content of another route has steps of its own, but finishes the same key.
  const ofKey = [...sim.journal.messages.values()].filter(({ key }) => key === again.execution.message.key)
  const since = executionsOf(ofKey).filter(({ at, endedAt }) => at <= again.at && !(endedAt < earlier.at))
  const finished = since.filter((each) => hasFinished(each) && messages.includes(each.message))
  const metOtherContent = new Set([eventOf(earlier), ...since.map(({ message }) => message.event)]).size > 1
  const isOld = again.at - earlier.at > KEY_MEMORY_MS
  // Once a key is finished, its results are gone, and it is the ledger that says whether the handler runs again.
  if (finished.length > 0 && (metOtherContent || isOld || finished.some(({ outsideTx }) => outsideTx))) {
    return 'step_after_finish'
  }
  const hasLetter = ({ deaths, executions }: SentMessage) =>
    deaths.some(({ at }) => at - earlier.at <= KEY_MEMORY_MS) &&
    executions.some(({ stepResults, at }) => stepResults && at < again.execution.at)
  return isOld && !messages.some(hasLetter) ? 'step_forgotten' : undefined
}

function wereErased(messages: SentMessage[], by: number): boolean {
  return messages.some(({ erasures }) => erasures.some((time) => time <= by))
}

/** It differs for other content and after a redo, and stays the same otherwise. */
function hasRightKey(sim: Simulation, earlier: StepRun, again: StepRun): boolean {
  const isSame = earlier.idempotencyKey === again.idempotencyKey
  if (eventOf(earlier) !== eventOf(again)) return !isSame
  const messages = sharingSteps(sim, again.execution.message)
  if (!redos(sim, messages, again.at).some(({ steps }) => steps.includes(again.name))) return isSame
  const onlyRedoExplainsIt = messages.length === 1 && !wereErased(messages, again.at) && isRecorded(earlier, again.at)
  return !(onlyRedoExplainsIt && isSame)
}

function checkResults(sim: Simulation, { message, stepResults = {}, process, at }: Execution): void {
  for (const [name, result] of Object.entries(stepResults)) {
    const messages = sharingSteps(sim, message)
    const run = sim.journal.stepRuns.get(result)
    const isOfThisStep = run?.name === name && messages.includes(run.execution.message)
    if (!isOfThisStep || (eventOf(run) !== message.event && redos(sim, messages, at).length === 0)) {
      sim.journal.find('wrong_step', `${name} of ${nameOf(message)} returned another's result in ${process.name}.`)
    }
  }
}

/** Steps had finished for its key with other content, or had been erased. */
export function hasStepConflict(sim: Simulation, message: SentMessage, by: number): boolean {
  const messages = sharingSteps(sim, message)
  const runs = [...sim.journal.stepRuns.values()].filter(
    ({ execution, recordedAt }) => recordedAt <= by && messages.includes(execution.message),
  )
  const wasTakenOver = redos(sim, messages, by).length > 0 && messages.some(({ event }) => event !== message.event)
  return runs.some((run) => eventOf(run) !== message.event || wasTakenOver || wereErased(messages, by))
}

/** It has finished a new step, or the table has kept it waiting for its steps. Running out of time is then free. */
export function mayContinue({ plan, journal }: Simulation, execution: Execution): boolean {
  const { process, at, stepsOpenedAt = Number.POSITIVE_INFINITY } = execution
  const hasAdvanced = [...journal.stepRuns.values()].some((run) => run.execution === execution && run.endedAt)
  const wasHeldUp = process.metFault && execution.message.event.steps && stepsOpenedAt - at > SECOND
  return plan.repeatable && Boolean(hasAdvanced || wasHeldUp)
}

/** The table holds no result that an erased message's steps returned. */
export async function checkErasedSteps(sim: Simulation, letters: LetterSummary[]): Promise<void> {
  const { journal, world, replay } = sim
  const erased = new Set(letters.filter(({ erased }) => erased).map(({ id }) => id))
  const runs = [...journal.stepRuns.values()].filter(({ execution }) => erased.has(execution.message.id))
  if (runs.length === 0) return
  const table = JSON.stringify(await world.dynamodb.operations.Scan({ TableName: replay.settings.table }))
  for (const { name, execution } of runs.filter(({ result }) => table.includes(result))) {
    journal.find('not_erased', `The table has the result of ${name} of ${nameOf(execution.message)}.`)
  }
}
