import * as z from 'zod'
import { consumer, LockedError, RejectedError, route, TransientError } from '../../../lib/index.ts'
import { SECOND } from '../../../lib/settings.ts'
import { checkContent } from '../checks/content.ts'
import { mayContinue } from '../checks/steps.ts'
import { type Execution, nameOf, type SentMessage } from '../journal.ts'
import { type Behaviour, DROPPED_TYPE, type Event } from '../plan.ts'
import type { Database } from '../world/database.ts'
import { never, type Process } from '../world/process.ts'
import type { Simulation } from '../world/simulation.ts'
import { createOutbox, publishEvents } from './outbox.ts'
import { createBatchHandler } from './shared-call.ts'
import { endByStep, takeSteps, work } from './steps.ts'

export type Team = ReturnType<typeof createTeam>

const ORDER = z.object({
  name: z.string(),
  key: z.string(),
  subject: z.string(),
  version: z.int(),
  colour: z.string(),
  amount: z.int(),
})

const connectionReset = () => Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' })

const ERRORS: Partial<Record<Behaviour, [failure: string, error: () => Error]>> = {
  flaky: ['transient', () => new TransientError('Try again')],
  dependent: ['transient', () => new TransientError('Not created yet')],
  locked: ['locked', () => new LockedError('The row is locked')],
  rejected: ['rejected', () => new RejectedError('No such product')],
  buggy: ['unknown', () => new TypeError('undefined is not a function')],
  halfway: ['unknown', () => new TypeError('undefined is not a function')],
  unreachable: ['transient', connectionReset],
  cutOff: ['transient', connectionReset],
}

const FAILING = [...Object.keys(ERRORS), 'hangs', 'exits', 'loops']

const CONTINUED = { failure: 'deferred', deferredMs: SECOND }

/** Their errors say that nothing happened. */
const HARMLESS: Behaviour[] = ['flaky', 'locked', 'dependent']

/** The team's consumer: the production `consumer()`, around a handler that acts out each event's behaviour. */
export function createTeam(sim: Simulation, database?: Database) {
  const { plan, clock, random, journal, trace } = sim
  const behaviours = new Map(plan.events.map(({ name, behaviour }) => [name, behaviour]))
  const failuresSoFar = new Map<Event, number>()
  const deferralsSoFar = new Map<Event, number>()
  const startedAt = clock.now()
  let fixed = false
  let repaired = false

  function behaviourNow(event: Event): Behaviour {
    const { behaviour, failures } = event
    if (repaired) return 'healthy'
    const time = clock.now() - startedAt
    const breakage = plan.breakages.find(
      ({ subjects, from, lasts }) => subjects.test(event.subject) && time >= from && time < from + lasts,
    )
    if (breakage) return breakage.behaviour
    if (behaviour === 'dependent') return awaitsEarlierVersion(event) ? behaviour : 'healthy'
    if (behaviour !== 'flaky' && behaviour !== 'locked') return fixed ? 'healthy' : behaviour
    failuresSoFar.set(event, (failuresSoFar.get(event) ?? 0) + 1)
    return failuresSoFar.get(event) <= failures ? behaviour : 'healthy'
  }

  function awaitsEarlierVersion({ subject, version }: Event): boolean {
    const isEarlier = (event: Event) => event.subject === subject && event.version < version
    const isHandled = ({ event, executions }: SentMessage) =>
      isEarlier(event) && executions.some(({ returned }) => returned)
    return plan.events.some(isEarlier) && ![...journal.messages.values()].some(isHandled)
  }

  function begin(process: Process, message: SentMessage, attempt?: number): Execution {
    const generations = process.deliveries.filter((each) => each.message === message).map((each) => each.generation)
    const execution = { message, process, generation: Math.max(0, ...generations), at: clock.now(), attempt }
    trace(process.name, 'RUN', message.event.name, message.id, `attempt ${attempt}`)
    message.executions.push(execution)
    return execution
  }

  function end(execution: Execution, how: Partial<Execution>): void {
    trace(execution.process.name, 'END', execution.message.event.name, JSON.stringify(how))
    Object.assign(execution, how, { endedAt: clock.now() })
  }

  function applyEffect(execution: Execution): void {
    trace(execution.process.name, 'EFFECT', execution.message.event.name, execution.message.id)
    execution.effectAt = clock.now()
    journal.effects.push(execution)
  }

  function kill(execution: Execution, behaviour: Behaviour): Promise<never> {
    end(execution, { failure: 'crashed' })
    return execution.process.die('killed', { silently: behaviour === 'loops' })
  }

  /** It may come after a failure, and so while the message is parked. */
  function defersNow({ event, executions }: SentMessage): boolean {
    const soFar = deferralsSoFar.get(event) ?? 0
    const mayFailFirst = event.version % 2 === 0 && executions.length <= 2
    if (repaired || !(soFar < event.defers?.times) || mayFailFirst) return false
    deferralsSoFar.set(event, soFar + 1)
    return true
  }

  /** What it has written through `tx` must be rolled back. */
  async function putOff(execution: Execution, { signal, tx, defer }): Promise<void> {
    const { ms } = execution.message.event.defers
    await work(execution.process, random.between(1, 50), signal)
    await database?.apply(tx, execution)
    end(execution, { failure: 'deferred', harmless: true, deferredMs: ms })
    defer(`${ms}ms`)
  }

  async function act(execution: Execution, context): Promise<void> {
    const { event } = execution.message
    const behaviour = behaviourNow(event)
    const behave = () => behaveAs(behaviour, execution, context)
    if (!event.steps) return behave()
    if (!FAILING.includes(behaviour)) {
      return takeSteps(sim, execution, context, 'late').then(behave)
    }
    // A step may not use `tx`.
    return database ? behave() : context.step('failing', behave)
  }

  async function behaveAs(behaviour: Behaviour, execution: Execution, { signal, tx }): Promise<void> {
    const { process } = execution
    const timeoutMs = plan.timeoutSeconds * SECOND
    const apply = () => (database ? database.apply(tx, execution) : applyEffect(execution))
    if (behaviour === 'hangs') {
      Object.assign(execution, mayContinue(sim, execution) ? CONTINUED : { failure: 'transient' }, { behaviour })
      await process.sleep(3 * timeoutMs)
      return apply()
    }
    await work(process, behaviour === 'slow' ? timeoutMs / 8 : random.between(1, 200), signal)
    if (behaviour === 'exits' || behaviour === 'loops') return kill(execution, behaviour)
    if (!ERRORS[behaviour] || behaviour === 'halfway' || behaviour === 'cutOff' || database) await apply()
    await process.sleep(random.between(0, 20))
    if (!ERRORS[behaviour]) return
    const [failure, error] = ERRORS[behaviour]
    end(execution, { failure, harmless: HARMLESS.includes(behaviour), behaviour })
    throw error()
  }

  async function handle(process: Process, context): Promise<void> {
    if (process.death) return never()
    if (process.role === 'dry-run') journal.find('disobeyed', `A dry execution ran ${context.message.id}.`)
    const message = journal.messages.get(context.message.id)
    checkContent(sim, message, context.message, 'handed to the handler')
    const execution = begin(process, message, context.attempt)
    publishEvents(sim, execution, context)
    await run(execution, context.signal, async () => {
      if (message.event.steps) await takeSteps(sim, execution, context, 'early')
      await (defersNow(message) ? putOff : act)(execution, context)
    })
  }

  /** Notes how the execution ends. */
  async function run(execution: Execution, signal: AbortSignal, body: () => Promise<void>): Promise<void> {
    try {
      await body()
      end(execution, { returned: true })
    } catch (error) {
      if (!execution.endedAt) end(execution, endBy(error, execution, signal))
      throw error
    }
  }

  function endBy(error: Error, execution: Execution, signal: AbortSignal): Partial<Execution> {
    if (error === signal.reason) return mayContinue(sim, execution) ? CONTINUED : { failure: 'cut-short' }
    // A query that is cut off at the deadline fails with the driver's own error.
    return endByStep(error) ?? (signal.aborted && mayContinue(sim, execution) ? CONTINUED : { failure: 'transient' })
  }

  async function fallBack(process: Process, failure): Promise<'done' | undefined> {
    if (process.death) return never()
    const message = journal.messages.get(failure.message.id)
    const failed = message.executions.findLast((each) => each.process === process && each.failure && !each.fallback)
    if (!failed || failed.deferredMs || failed.sendsFor || ['interrupted', 'conflict'].includes(failed.failure)) {
      journal.find(
        'wrong_fallback',
        `The ${failure.class} fallback ran for ${nameOf(message)}, whose handler had not failed.`,
      )
      return undefined
    }
    failed.fallback = failed.behaviour === 'halfway' ? 'declines' : message.event.fallback
    await process.sleep(random.between(1, 50))
    if (failed.fallback === 'throws') throw new Error('The fallback failed too')
    if (failed.fallback === 'declines') return undefined
    applyEffect(failed)
    end(failed, { failure: undefined, harmless: false, returned: true, outsideTx: Boolean(database) })
    return 'done'
  }

  function exitInSchema(process: Process, name: string) {
    if (behaviours.get(name) !== 'exitsInSchema' || fixed || process.death) return true
    // A schema is not told which of an event's copies it has.
    for (const { message } of process.deliveries.filter(({ message }) => message.event.name === name)) {
      end(begin(process, message), { failure: 'crashed', harmless: true })
    }
    return process.die('killed')
  }

  const outboxIn = createOutbox(sim, { begin, end, isFixed: () => fixed, isRepaired: () => repaired })
  const handleBatch = createBatchHandler(sim, { begin, end, run, handle, behaviourNow, behaveAs, applyEffect })
  const seconds = (milliseconds: number) => `${milliseconds / SECOND}s`
  const attempts = (name: string) => (plan.incident?.giveUpAfterMs[name] ? undefined : plan.attempts[name])
  const rule = (name: string) => ({ attempts: attempts(name), wait: seconds(plan.waits[name]) })
  const incident = plan.incident && {
    after: plan.incident.after,
    giveUpAfter: Object.fromEntries(
      Object.entries(plan.incident.giveUpAfterMs).map(([name, ms]) => [name, seconds(ms)]),
    ),
  }

  function policyIn(process: Process) {
    const fallback = plan.hasFallbacks ? (_order, failure) => fallBack(process, failure) : undefined
    return {
      transient: { attempts: attempts('transient'), wait: { from: rule('transient').wait, to: '2m' } },
      locked: { ...rule('locked'), fallback },
      unknown: { ...rule('unknown'), fallback },
      crashed: { attempts: attempts('crashed') },
      rejected: { giveUp: plan.discardsRejected ? 'discard' : 'dead-letter', fallback },
      conflict: { fallback },
    }
  }

  function routedTypes(): Event['type'][] {
    if (!fixed) return ['placed', 'paid']
    const all = ['placed', 'paid', 'refunded'] as const
    return all.filter((type) => repaired || !plan.routes.losesRoute || type !== DROPPED_TYPE)
  }

  function handlersIn(process: Process) {
    const key = plan.keyed ? (order) => order.key : undefined
    const policy = policyIn(process)
    const handler = {
      schema: ORDER.refine(({ name }) => exitInSchema(process, name)),
      handle: (_order, context) => handle(process, context),
    }
    if (plan.handlesBatches) {
      return {
        schema: handler.schema,
        handleBatch: (items, context) => handleBatch(process, items, context),
        key,
        policy,
      }
    }
    if (!plan.routes) return { ...handler, key, policy }

    const { otherwise, hasOwnKeys } = plan.routes
    const own = route({ ...handler, key: hasOwnKeys ? key : undefined, policy: { locked: policy.locked } })
    process.routes = routedTypes()
    const routes = Object.fromEntries(process.routes.map((type) => [type, own]))
    // The routes' own rule for `locked` must take the place of this one.
    return { routes, otherwise, key, policy: { ...policy, locked: { attempts: 1 } } }
  }

  return {
    deployFix(): void {
      trace('FIX DEPLOYED')
      sim.deploy('fixed')
      fixed = true
    },

    /** From now on the handler never fails. */
    repair(): void {
      trace('REPAIRED')
      fixed = true
      repaired = true
    },

    consumerIn: (process: Process) =>
      consumer({
        ...handlersIn(process),
        ...(plan.hasOutbox && outboxIn(process)),
        subject: (order) => order.subject,
        version: plan.versioned ? (order) => order.version : undefined,
        ledger: plan.ledger === 'none' ? 'none' : database?.inboxIn(process),
        repeatable: plan.repeatable,
        concurrency: plan.concurrency,
        whenDead: plan.whenDead,
        incident,
      }),
  }
}
