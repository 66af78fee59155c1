import type { Event } from '../plan.ts'
import type { Simulation } from '../world/simulation.ts'

/** How a resend differs from the first send. None of these makes it other content. */
const RESENDS = ['same', 'reordered', 'number-respelled', 'new-timestamp'] as const

/** Sends each event at its times. A producer that sends one twice does not reuse its deduplication id. */
export function startProducer({ plan, clock, random, world, consumer, journal, trace }: Simulation): void {
  function send(event: Event, isResent: boolean): void {
    const { body, fixedBody } = bodiesOf(event, isResent ? random.pick(RESENDS) : 'same', clock.now())
    const { MessageId: id } = world.sqs.operations.SendMessage({
      QueueUrl: consumer.settings.queueUrl,
      MessageBody: body,
      MessageAttributes: event.attributes,
      MessageGroupId: event.groupId,
      MessageDeduplicationId: plan.fifo ? random.uuid() : undefined,
    })
    const ownKey = plan.routes?.hasOwnKeys ? JSON.stringify([event.type, event.key]) : event.key
    const key = plan.keyed ? ownKey : id
    trace('SENT', event.name, event.behaviour, id, key, event.subject, `v${event.version}`)
    const order = journal.messages.size
    journal.messages.set(id, {
      id,
      order,
      sentAt: clock.now(),
      event,
      key,
      body,
      fixedBody,
      deliveries: [],
      executions: [],
      deaths: [],
      replays: [],
      redrives: [],
      rewinds: new Set(),
      discards: [],
      erasures: [],
      giveUps: [],
      hurries: [],
      heldBackIn: new Set(),
      incidentClasses: [],
      diedInVersions: new Set(),
      takings: new Map(),
      duplicatedAt: [],
    })
  }

  for (const event of plan.events) {
    for (const [copy, at] of event.sendTimes.entries()) clock.after(at, () => send(event, copy > 0))
  }
}

/** Each body has things that are easily changed in transit: spacing, a 64-bit number, Scheduler's keyword, an emoji. */
function bodiesOf(
  { name, key, type, subject, version, behaviour, colour, padding }: Event,
  how: (typeof RESENDS)[number],
  now: number,
) {
  const note = `<aws.scheduler.execution-id> é 📦${'x'.repeat(padding)}`
  const fields = Object.entries({
    name,
    key,
    type,
    subject,
    colour,
    note,
    sentAt: how === 'new-timestamp' ? now : 0,
  }).map(([field, value]) => `"${field}": ${JSON.stringify(value)}`)
  function withAmount(amount: string): string {
    const members = [
      ...fields,
      `"version": ${version}${how === 'number-respelled' ? '.0' : ''}`,
      `"amount": ${amount}`,
      '"serial":  9007199254740993',
    ]
    return how === 'reordered' ? `{${members.reverse().join(',')}}` : `{ ${members.join(',\n')} }`
  }
  return { body: withAmount({ notJson: 'oops', wrongShape: '"many"' }[behaviour] ?? '1'), fixedBody: withAmount('1') }
}
