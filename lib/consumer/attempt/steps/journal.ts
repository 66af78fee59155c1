/** One attempt's use of its steps' row: takes it, adds each step that finishes, and gives it back. */

import { batcher } from '../../../aws/batcher.ts'
import { AwsError } from '../../../aws/transport.ts'
import { MAX_RESULT_BYTES, MAX_STEPS } from '../../../message/step-limits.ts'
import { SECOND } from '../../../settings.ts'
import type { Redo } from '../../../store/message-row.ts'
import { contentHashOf, hashOf, tagOf } from '../../../store/step-hashes.ts'
import {
  type FinishedStep,
  hasHadEffect,
  lastStepsIdOf,
  OTHER_KEY,
  type StepsHead,
  type StepsRow,
  stepsLease,
  stepsRowOf,
} from '../../../store/steps.ts'
import { isForced } from '../../arrival.ts'
import type { AttemptContext, ParsedEvent } from '../result.ts'
import { conflictWith, contentOf, idempotencyKeyOf, isSameContent, stepsIdOf } from './identity.ts'
import { busy, Interruption, StepRefusal } from './stops.ts'

export type Journal = ReturnType<typeof journalOf>

/** How the row is to change before the attempt uses it. */
interface Reset {
  head: StepsHead
  dropped: FinishedStep[]
}

/** Far more than two of Lambda's clocks differ. */
const CLOCK_SKEW_MS = 5 * SECOND
const MAX_REPLAYS_KNOWN = 20
const BETWEEN_TRIES_MS = 200

export function journalOf(attempt: AttemptContext, parsed: ParsedEvent) {
  const { aws, settings, deadline } = attempt.invocation
  const id = stepsIdOf(parsed)
  const lease = stepsLease(aws, settings.consumer, id, deadline.leaseUntil)
  const content = contentOf(parsed, attempt.message)

  let head: StepsHead = { content }
  let isOpen = false
  let finished = new Map<string, FinishedStep>()
  let nextOrder = 0
  let resultBytes = 0
  const unrecorded = new Set<FinishedStep>()

  /** A record that is lost means a step that is repeated, so it is tried for as long as the handler has time. */
  async function write(steps: FinishedStep[]): Promise<never[]> {
    for (;;) {
      try {
        if (await lease.add(steps)) return []
        throw busy()
      } catch (error) {
        if (!(error instanceof AwsError && error.retryable) || deadline.timeLeft() <= BETWEEN_TRIES_MS) throw error
        await aws.host.sleep(BETWEEN_TRIES_MS)
      }
    }
  }
  // Steps that finish while a write is under way share the next.
  const add = batcher({ entries: MAX_STEPS, bytes: Number.POSITIVE_INFINITY, requests: 1 }, write)

  return {
    /** Throws if the message may not use the row. Either way, call `release` or `finish` afterwards. */
    async open(redo?: Redo): Promise<void> {
      await refuseIfKeyChanged(attempt, id)
      await attempt.notes.linkSteps(id)
      const row = await lease.take(head)
      if (!row) throw busy()
      const reset = resetFor(attempt, row, content, redo)
      if (reset && !(await lease.reset(reset.head, reset.dropped))) throw busy()
      const dropped = new Set(reset?.dropped)
      const kept = row.steps.filter((step) => !dropped.has(step))
      head = reset?.head ?? row.head
      finished = new Map(kept.map((step) => [step.name, step]))
      nextOrder = Math.max(nextOrderIn(row), head.acceptedBefore ?? 0)
      resultBytes = kept.reduce((sum, { result = '' }) => sum + Buffer.byteLength(result), 0)
      isOpen = true
    },

    /** As the row was opened. */
    count: () => finished.size,
    find: (name: string) => finished.get(name),
    /** An operator has replayed it with `redo` since this step finished. */
    isAccepted: ({ order }: FinishedStep) => order < (head.acceptedBefore ?? 0),
    idempotencyKey: (name: string) => idempotencyKeyOf(settings, id, head, name),

    /** A step whose result cannot be kept is recorded all the same, so that it is not repeated. */
    async record(name: string, value: unknown): Promise<FinishedStep> {
      const step = { order: nextOrder++, at: aws.host.now(), name, ...stored(value, MAX_RESULT_BYTES - resultBytes) }
      resultBytes += Buffer.byteLength(step.result ?? '')
      unrecorded.add(step)
      await add(step)
      unrecorded.delete(step)
      return step
    },

    release: () => lease.release([...unrecorded], { renew: isOpen }),
    /** Steps that the message was refused are another's, and stay. */
    finish: () => (isOpen ? lease.finish(head) : lease.release([], { renew: false })),
  }
}

function stored(value: unknown, room: number): Pick<FinishedStep, 'result' | 'unkept'> {
  try {
    const result: string | undefined = JSON.stringify(value)
    return Buffer.byteLength(result ?? '') > room ? { unkept: 'size' } : { result }
  } catch {
    return { unkept: 'json' }
  }
}

function nextOrderIn({ steps }: StepsRow): number {
  return (steps.at(-1)?.order ?? -1) + 1
}

/** A deploy may come while a retry or a replay is on its way, or after a resend has run the steps. */
async function refuseIfKeyChanged({ invocation, arrival, notes }: AttemptContext, id: string): Promise<void> {
  const { row } = arrival
  const earlierId = row && lastStepsIdOf(row)
  const isAllowed = isForced(arrival) && (row?.letter?.stepsId ?? id) === id
  if (!earlierId || earlierId === id || isAllowed) return
  const earlier = await stepsRowOf(invocation.aws, row)
  if (!earlier || !hasHadEffect(earlier)) return
  // A resend's steps are its own from here on, so that every replay looks at them first.
  await notes.linkSteps(earlierId)
  throw new StepRefusal('step-conflict', `${OTHER_KEY} Check that, then replay with force.`)
}

/** Nothing, if the attempt goes on from the row as it is. Throws if it may not go on. */
function resetFor(
  attempt: AttemptContext,
  row: StepsRow & { isExpired: boolean },
  content: StepsHead['content'],
  redo?: Redo,
) {
  const { head, steps, doneAt, isExpired } = row
  const isSame = isSameContent(content, head.content)
  // A message and its resend are the same work, so a run that replays both redoes it once.
  const replay = hashOf(redo?.run, contentHashOf(content)).slice(0, 16)
  if (doneAt !== undefined && !isExpired) refuseIfFinished(attempt, doneAt, isSame)
  if (doneAt !== undefined || isExpired) return { head: { content, replays: redo && [replay] }, dropped: steps }
  // A retry of the replay must not drop the steps that it has since run again.
  if (redo && !head.replays?.includes(replay)) return redoing(row, redo.steps, replay, isSame ? head.content : content)
  const conflict = conflictWith(row, content)
  if (conflict) throw new StepRefusal('step-conflict', conflict)
  return isSame ? undefined : { head: { ...head, content }, dropped: [] }
}

/** For a message that its ledger has let through, although the steps of its key are over. */
function refuseIfFinished({ invocation, config, arrival }: AttemptContext, doneAt: number, isSame: boolean): void {
  if (!config.ledger.atomic) {
    if (isSame) throw new Interruption({ status: 'duplicate' })
    return
  }
  // Its claim is a lease, so nobody has committed since.
  if (!config.repeatable) return
  // An inbox may have answered just before another delivery committed. Asked again, it gives the right refusal.
  const isForcedReplay = arrival.generation > 0 && isForced(arrival)
  if (doneAt > invocation.deadline.startedAt - CLOCK_SKEW_MS && (isSame || !isForcedReplay)) throw busy()
}

function redoing(row: StepsRow, names: string[], replay: string, content: StepsHead['content']): Reset {
  const { redone = {}, replays = [], acceptedBefore = 0 } = row.head
  const named = new Set(names)
  const dropped = row.steps.filter(({ name }) => named.has(name))
  const counts = dropped.map(({ name }) => tagOf(name)).map((tag) => [tag, (redone[tag] ?? 0) + 1])
  const head = {
    content,
    redone: { ...redone, ...Object.fromEntries(counts) },
    replays: [...replays, replay].slice(-MAX_REPLAYS_KNOWN),
    acceptedBefore: Math.max(acceptedBefore, nextOrderIn(row)),
  }
  return { head, dropped }
}
