/** `step`, for one attempt. Until the handler calls it, nothing is read or written. */

import { AsyncLocalStorage } from 'node:async_hooks'
import { isStepName, MAX_STEPS } from '../../../message/step-limits.ts'
import { SECOND } from '../../../settings.ts'
import type { Redo } from '../../../store/message-row.ts'
import type { FinishedStep } from '../../../store/steps.ts'
import type { StepContext } from '../../options.ts'
import { continuation, Deferral } from '../defer.ts'
import { saysNothingHappened } from '../failure.ts'
import { type AttemptContext, LATE, outageOf, type ParsedEvent } from '../result.ts'
import { stepsIdOf } from './identity.ts'
import { type Journal, journalOf } from './journal.ts'
import { Interruption, REFUSALS, StepRefusal } from './stops.ts'

export type Steps = ReturnType<typeof stepsOf>
type Work = (context: StepContext) => unknown

/** A step whose work is running. */
interface Scope {
  name: string
  /** Something that it did was refused, so its work is not whole even if it returns. */
  refusal?: StepRefusal
}

const scopes = new AsyncLocalStorage<Scope>()

/** A step that is cut off is repeated. So one starts only with this much of the time that the slowest so far took. */
const TIME_MARGIN = 1.5
/** The table answers in milliseconds, unless it is in trouble. */
const HELD_UP_MS = SECOND

export function stepsOf(attempt: AttemptContext, parsed: ParsedEvent) {
  const { invocation, config, arrival } = attempt
  const { signal, timeLeft } = invocation.deadline

  const { letter } = arrival.row ?? {}
  const ownRedo = letter?.redo?.generation === arrival.generation ? letter.redo : undefined

  let journal: Journal | undefined
  let opened: Promise<Journal> | undefined
  const called = new Set<string>()
  /** The calls of `step` that have not settled, by name. */
  const pending = new Map<string, Promise<unknown>>()
  const working = new Set<Scope>()
  /** What the steps' own work has thrown. */
  const errors: unknown[] = []
  let started = 0
  let hasAdvanced = false
  /** The time that was left when the row was asked for, and when it came. */
  let opening: { from: number; to?: number } | undefined
  let slowestMs = 0
  let hasHandlerEnded = false
  let stop: unknown

  /** Ends the attempt. The first reason stands. */
  function stopWith(reason: unknown): never {
    stop ??= reason
    throw stop
  }

  function stopByStore(error: unknown): never {
    const isOurs = error instanceof Interruption || error instanceof StepRefusal
    return stopWith(isOurs ? error : new Interruption(outageOf(error)))
  }

  async function open(redo?: Redo): Promise<Journal> {
    journal = journalOf(attempt, parsed)
    opening = { from: timeLeft() }
    await journal.open(redo).catch(stopByStore)
    opening.to = timeLeft()
    return journal
  }

  function refuseInsideStep(refusalIn: (name: string) => StepRefusal): void {
    const scope = working.size > 0 ? scopes.getStore() : undefined
    if (!scope || !working.has(scope)) return
    scope.refusal = refusalIn(scope.name)
    stopWith(scope.refusal)
  }

  function refuseIfOver(name: string): void {
    if (stop) throw stop
    if (hasHandlerEnded) throw new Error(`Step "${name}" was not run, since the handler had ended.`)
  }

  function check(name: string, work: Work): void {
    if (!isStepName(name)) stopWith(REFUSALS.badName())
    refuseInsideStep((outer) => REFUSALS.nested(name, outer))
    refuseIfOver(name)
    if (typeof work !== 'function') stopWith(REFUSALS.noWork(name))
    if (parsed.identity.guard) stopWith(REFUSALS.versioned(name))
    if (called.has(name)) stopWith(REFUSALS.usedTwice(name))
    called.add(name)
  }

  async function resultOf(name: string, work: Work): Promise<unknown> {
    try {
      opened ??= open(ownRedo)
      const own = await opened
      const step = own.find(name) ?? (await run(own, name, work))
      if (step.unkept && !own.isAccepted(step)) stopWith(REFUSALS.unkept(step))
      return step.result && JSON.parse(step.result)
    } finally {
      pending.delete(name)
    }
  }

  async function run(own: Journal, name: string, work: Work): Promise<FinishedStep> {
    refuseIfOver(name)
    if (own.count() + started >= MAX_STEPS) stopWith(REFUSALS.tooMany(name))
    const leftAtStart = timeLeft()
    if (mayContinue() && leftAtStart < slowestMs * TIME_MARGIN) stopWith(continuation())
    if (signal.aborted) stopWith(signal.reason)
    // A process that was frozen wakes with its timers still to fire, and its lease may be another's by now.
    if (leftAtStart <= 0) stopWith(new Interruption(LATE))

    started++
    const value = await inScope({ name }, () => work({ idempotencyKey: own.idempotencyKey(name) }))
    hasAdvanced = true
    const step = await own.record(name, value).catch(stopByStore)
    slowestMs = Math.max(slowestMs, leftAtStart - timeLeft())
    return step
  }

  async function inScope(scope: Scope, work: () => unknown): Promise<unknown> {
    working.add(scope)
    try {
      const value = await scopes.run(scope, work)
      if (scope.refusal) throw scope.refusal
      return value
    } catch (error) {
      errors.push(error)
      throw error
    } finally {
      working.delete(scope)
    }
  }

  /** Whether running out of time now would cost no attempt: it has finished a new step, or the table took its time. */
  function mayContinue(): boolean {
    const waitedMs = opening ? opening.from - (opening.to ?? timeLeft()) : 0
    return config.repeatable && (hasAdvanced || waitedMs > HELD_UP_MS)
  }

  /** A handler that is not repeatable may be retried only if it and each step that failed say that nothing happened. */
  function worstOf(thrown: unknown): unknown {
    const isHarmless = (error: unknown) => error instanceof Deferral || saysNothingHappened(error, signal)
    const index = config.repeatable || !isHarmless(thrown) ? -1 : errors.findIndex((error) => !isHarmless(error))
    return index === -1 ? thrown : errors[index]
  }

  const warn = (message: string) => (error: unknown) => invocation.report.warn(arrival, message, error)

  return {
    mayContinue,

    step(name: string, work: Work): Promise<unknown> {
      try {
        check(name, work)
      } catch (refusal) {
        return Promise.reject(refusal)
      }
      const result = resultOf(name, work)
      pending.set(name, result)
      return result
    },

    /** Makes the methods of `tx`, or a function whose effect commits with it, refuse to be called inside a step. */
    keepOutOfSteps<Value>(what: string, value: Value): Value {
      return guarded(value, () => refuseInsideStep((name) => REFUSALS.inTransaction(what, name)))
    },

    /** Runs the handler, and then waits for the steps that it has left running, so that they are recorded. */
    async during(handler: () => unknown): Promise<void> {
      let failure: { thrown: unknown } | undefined
      try {
        await handler()
        for (const name of pending.keys()) stop ??= REFUSALS.notAwaited(name)
      } catch (thrown) {
        failure = { thrown }
      }
      hasHandlerEnded = true
      if (pending.size > 0) await Promise.allSettled(pending.values())
      if (stop) throw stop
      if (failure) throw worstOf(failure.thrown)
    },

    /** Lets another attempt go on from the steps. It never fails. */
    async release(): Promise<void> {
      await journal?.release().catch(warn('Its steps could not be released, so its next attempt waits for their lease'))
    },

    /** Drops the results, once the key is finished. It never fails. */
    async finish({ isDuplicate = false } = {}): Promise<void> {
      const hasLeftSome = !journal && arrival.row?.steps?.includes(stepsIdOf(parsed))
      // Its `redo` would let a duplicate take, and drop, the steps that a forced fix of its key has since finished.
      if (hasLeftSome) await open(isDuplicate ? undefined : ownRedo).catch(() => {})
      await journal?.finish().catch(warn('The message is done, but the results of its steps could not be dropped'))
    },
  }
}

/** Calls `before` each time that the function, or a method of the object, is called. */
function guarded<Value>(value: Value, before: () => void, owner?: object): Value {
  if (typeof value === 'function') {
    return new Proxy(value, {
      apply(target, self, parameters) {
        before()
        return Reflect.apply(target, owner ?? self, parameters)
      },
    })
  }
  if (typeof value !== 'object' || value === null) return value
  return new Proxy(value, {
    get(target, name) {
      const member = Reflect.get(target, name)
      return typeof member === 'function' && name !== 'constructor' ? guarded(member, before, target) : member
    },
  })
}
