/** What a letter's finished steps mean for its replay. */

import { reasonOf } from '../../message/cause.ts'
import type { CheckedMessage } from '../../message/dry-run.ts'
import { excerpt } from '../../message/text.ts'
import type { LetterRow } from '../../store/letter.ts'
import { tagOf } from '../../store/step-hashes.ts'
import { hasHadEffect, lastStepsIdOf, OTHER_KEY, type StepsRow, stepsRowOf } from '../../store/steps.ts'
import type { OperatorContext } from '../context.ts'
import { counted } from '../wording.ts'
import { hasFix, type RunSpec } from './spec.ts'

const OTHER_CONTENT =
  'Steps have finished for its key with other content, or were erased. Check their effects, then replay with redo.'
const REDONE_AGAIN = 'A step that has been redone already would have its effect once more.'

/** How often each finished step has been redone, and the steps that a redo has dropped and that have not run since. */
export interface Redone {
  finished: [name: string, times: number][]
  pending: string[]
}

/** The names of its finished steps. Nothing, if it has none, or the run does not need to know. */
export async function stepsOf(context: OperatorContext, spec: RunSpec, row: LetterRow, dryRun: boolean) {
  const mayMatter = dryRun || spec.redo || spec.to || hasFix(spec) || (spec.action === 'replay' && row.steps)
  const found = mayMatter && !row.erased ? await stepsRowOf(context, row) : undefined
  const steps = found?.steps.length ? found.steps.map(({ name }) => name) : undefined
  const redone = dryRun && found?.head.redone ? redoneIn(found, row) : undefined
  return { steps, redone, hadSteps: found && hasHadEffect(found) }
}

function redoneIn({ head: { redone = {} }, steps }: StepsRow, { letter }: LetterRow): Redone {
  const finishedTags = new Set(steps.map(({ name }) => tagOf(name)))
  const pendingTags = Object.keys(redone).filter((tag) => !finishedTags.has(tag))
  // The row of steps has only tags, and the letter has only the names of its latest redo.
  const named = letter.redo?.steps.filter((name) => pendingTags.includes(tagOf(name))) ?? []
  const unnamed = pendingTags.length - named.length
  return {
    finished: steps.flatMap(({ name }): Redone['finished'] => {
      const times = redone[tagOf(name)]
      return times ? [[name, times]] : []
    }),
    pending: unnamed > 0 ? [...named, counted(unnamed, named.length > 0 ? 'other step' : 'step')] : named,
  }
}

/** For a dry run: what the letter's earlier replays mean for this one. */
export function earlierReplaysOf({ body, to }: RunSpec, { consumer, letter }: LetterRow, redone?: Redone) {
  const { finished = [], pending = [] } = (to ?? consumer) === consumer ? (redone ?? {}) : {}
  const listed = (items: string[]) => excerpt(items.join(', '), 150)
  const counts = finished.map(([name, times]) => (times > 1 ? `${name} (${times} times)` : name))
  const sentences = [
    letter.edit && body === undefined && 'It is sent with an earlier fix of its body.',
    pending.length > 0 && `An earlier redo is unfinished, so these run again: ${listed(pending)}.`,
    counts.length > 0 && `Already redone: ${listed(counts)}.`,
  ]
  return sentences.filter(Boolean).join(' ') || undefined
}

export function repeatOfRedo({ redo }: RunSpec, redone?: Redone) {
  return redone?.finished.some(([name]) => redo?.includes(name)) ? REDONE_AGAIN : undefined
}

export function obstacleInSteps({ redo = [], to, force }: RunSpec, { consumer }: LetterRow, finished: string[]) {
  if (to && to !== consumer && !force) {
    const reason = `It has finished ${counted(finished.length, 'step')}, which ${to} knows nothing of and may repeat. Check that, then replay with force.`
    return { outcome: 'needs-force', reason } as const
  }
  // A misspelt name would otherwise keep the very step that was meant to run again.
  const known = new Set(finished)
  const unknown = redo.find((name) => !known.has(name))
  if (unknown === undefined) return undefined
  const reason = `It has no finished step "${unknown}" to redo. It has finished: ${excerpt(finished.join(', '), 150)}.`
  return { outcome: 'needs-redo', reason } as const
}

export function diedOfStepConflict({ cause }: LetterRow): boolean {
  return reasonOf(cause) === 'step-conflict'
}

/** The consumer's answer to a conflict, which only `redo` settles. */
export function resultOfStepConflict({ redo }: RunSpec) {
  return redo ? ({ outcome: 'would-run' } as const) : ({ outcome: 'needs-redo', reason: OTHER_CONTENT } as const)
}

/** For a letter that has finished steps. A fix or a deploy may have given it another key. */
export function repeatOfSteps(row: LetterRow, { stepsId, outcome }: CheckedMessage) {
  return outcome === 'would-run' && stepsId && stepsId !== lastStepsIdOf(row) ? OTHER_KEY : undefined
}
