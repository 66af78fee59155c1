import type { Aws } from '../../aws/connect.ts'
import { copyOf } from '../../message/message.ts'
import { probeIdOf } from '../../message/probe.ts'
import { type ConsumerSettings, queueNameOf, SECOND } from '../../settings.ts'
import type { Arrival } from '../arrival.ts'
import type { Deadline } from '../lambda/deadline.ts'
import type { AnyOptions, DeliveryResult } from '../options.ts'
import { type Outcome, shownStatusOf } from '../outcome.ts'
import type { Reporter } from './report.ts'

/** How long a hook may keep a message waiting, before or after it runs. */
const MAX_WAIT_MS = 2 * SECOND

/** The parts of an invocation that hooks need. */
interface HookContext {
  config: Pick<AnyOptions, 'around' | 'onFailure'>
  settings: ConsumerSettings
  aws: Aws
  deadline: Deadline
  report: Reporter
}

/** Runs `deliver` exactly once, inside the team's `around`, and then tells `onFailure`. Neither can change the outcome. */
export async function withHooks(invocation: HookContext, arrival: Arrival, deliver: () => Promise<Outcome>) {
  const { config, settings } = invocation
  const { around, onFailure } = config
  if (!around && !onFailure) return deliver()
  // If the archive is out of reach, the attempt will say so.
  const message = (await arrival.readMessage().catch(() => undefined)) ?? { ...arrival.delivery, id: arrival.id }
  if (probeIdOf(message.body)) return deliver()

  async function guarded(name: string, hook: () => unknown): Promise<void> {
    try {
      await hook()
    } catch (error) {
      invocation.report.warn(arrival, `${name} threw, which does not change the message's outcome`, error)
    }
  }

  async function deliverAndTell(): Promise<Outcome> {
    const outcome = await deliver()
    const { failure, row } = outcome
    if (!failure || !onFailure) return outcome
    const final = row?.verdict?.action === 'dead-letter' || row?.verdict?.action === 'discard'
    // A deferral, or a wait behind a newer version, is recorded like a failure, but nothing has failed.
    if ('action' in failure.rule && !final) return outcome
    const told = { error: failure.error, class: failure.class, final, event: failure.event, message: copyOf(message) }
    const telling = guarded('onFailure', () => onFailure(told))
    await waitBriefly(invocation, telling)
    return outcome
  }
  if (!around) return deliverAndTell()

  const source = { consumer: settings.consumer, queue: queueNameOf(settings), replay: arrival.generation }
  const delivery = { message: copyOf(message), traceHeader: message.traceHeader, ...source }
  let delivering: Promise<Outcome> | undefined
  let onStart = () => {}
  const started = new Promise<void>((resolve) => {
    onStart = resolve
  })
  function start(): Promise<Outcome> {
    delivering ??= deliverAndTell()
    onStart()
    return delivering
  }
  const wrapping = guarded('around', () => around(delivery, () => start().then(resultOf)))
  await waitBriefly(invocation, Promise.race([started, wrapping]))
  if (!delivering) invocation.report.warn(arrival, 'around did not call run(), so the message runs without it')
  const outcome = await start()
  await waitBriefly(invocation, wrapping)
  return outcome
}

function resultOf(outcome: Outcome): DeliveryResult {
  const { eventType, subject } = outcome.labels ?? {}
  const failure = outcome.failure?.reason === 'deferred' ? undefined : outcome.failure
  return { status: shownStatusOf(outcome), class: failure?.class, error: failure?.error, eventType, subject }
}

/** Near the end of the invocation it waits less, so that there is still time to respond. */
function waitBriefly({ aws, deadline }: HookContext, promise: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const cancel = aws.host.after(Math.min(MAX_WAIT_MS, deadline.invocationLeft() / 4), resolve)
    promise.then(cancel).then(resolve)
  })
}
