/** What can be said of a watched queue's letters from their rows. */

import type { Cause } from '../../message/cause.ts'
import { excerpt } from '../../message/text.ts'
import type { WatchRegistration } from '../../settings.ts'
import type { Counts } from '../api/fields.ts'
import { type OperatorContext, watchedQueues } from '../context.ts'

export function watchNamed(context: OperatorContext, name: string): WatchRegistration | undefined {
  return watchedQueues(context).find((watch) => watch.name === name)
}

/** `chosen`: the operator named this queue, so it does not matter which one the letter came from. */
export function whyUnsendable(cause: Cause, watch: WatchRegistration, chosen = false): string | undefined {
  if (cause.unsendable) return cause.unsendable
  if (!watch.queueUrl) return `Only the DLQ of ${watch.name} is known. Give watch() a queue to replay its letters to.`
  if (chosen) return undefined
  const target = targetOf(cause)
  if (target) {
    const advice = `Deliver it there yourself and discard it, or replay it with "to": "${watch.name}".`
    return `It was meant for ${target}, and not for ${queueNameIn(watch.queueUrl)}. ${advice}`
  }
  if (isFromQueueOf(watch, cause)) return undefined
  return `It is a message of ${cause.queue}, which shares this DLQ, and not of ${queueNameIn(watch.queueUrl)}.`
}

/** A letter that release 0.2.0 collected has no `target`, but its sender may still show that it had one. */
function targetOf({ target, sender }: Cause): string | undefined {
  return target ?? (sender === 'lambda-async' || sender === 'lambda-destination' ? 'a Lambda function' : undefined)
}

/** A letter whose sender named no queue is taken to be the watched one's. */
export function isFromQueueOf(
  { queueArn = '' }: WatchRegistration,
  { queue, sender }: Pick<Cause, 'queue' | 'sender'>,
) {
  const name = queueNameIn(queueArn)
  // NServiceBus records its endpoint's name. The queue may add a prefix to that, and has a hyphen for each dot.
  return !queue || name === queue || (sender === 'nservicebus' && name.endsWith(queue.replaceAll('.', '-')))
}

export function queueNameIn(arnOrUrl: string): string {
  return excerpt(arnOrUrl.split(/[:/]/).at(-1) ?? '', 100)
}

/** A sent letter is stored and counted as resolved. */
export function shownCounts(context: OperatorContext, consumer: string, letters: Counts): Counts {
  return watchNamed(context, consumer) ? { ...letters, resolved: 0, sent: letters.resolved } : letters
}
