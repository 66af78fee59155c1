import type { Event } from '../plan.ts'
import type { Simulation } from '../world/simulation.ts'

/** Sends each event at its times. A producer that sends one twice does not reuse its deduplication id. */
export function startProducer({ plan, clock, random, world, consumer, journal, trace }: Simulation): void {
  function send(event: Event, isResent: boolean): void {
    const { body, fixedBody } = bodiesOf(event, isResent && random.chance(0.5))
    const { MessageId: id } = world.sqs.operations.SendMessage({
      QueueUrl: consumer.settings.queueUrl,
      MessageBody: body,
      MessageAttributes: event.attributes,
      MessageGroupId: event.groupId,
      MessageDeduplicationId: plan.fifo ? random.uuid() : undefined,
    })
    const key = plan.keyed ? event.key : id
    trace('SENT', event.name, event.behaviour, id, key, event.subject, `v${event.version}`)
    const order = journal.messages.size
    journal.messages.set(id, {
      id,
      order,
      event,
      key,
      body,
      fixedBody,
      executions: [],
      deaths: [],
      replays: [],
      discards: [],
      duplicatedAt: [],
    })
  }

  for (const event of plan.events) {
    for (const [copy, at] of event.sendTimes.entries()) clock.after(at, () => send(event, copy > 0))
  }
}

/** Each body has things that are easily changed in transit: spacing, a 64-bit number, Scheduler's keyword, an emoji. */
function bodiesOf({ name, key, subject, version, behaviour, serial, padding }: Event, respelled: boolean) {
  const note = `<aws.scheduler.execution-id> é 📦${'x'.repeat(padding)}`
  const fields = Object.entries({ name, key, subject, version, note }).map(
    ([field, value]) => `"${field}": ${JSON.stringify(value)}`,
  )
  function withAmount(amount: string): string {
    const members = [...fields, `"amount": ${amount}`, `"serial":  ${serial}`]
    return respelled ? `{${members.reverse().join(',')}}` : `{ ${members.join(',\n')} }`
  }
  return { body: withAmount({ notJson: 'oops', wrongShape: '"many"' }[behaviour] ?? '1'), fixedBody: withAmount('1') }
}
