import { onTestFinished } from 'vitest'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import { idsUpTo } from './shop.ts'

export const ALL = { action: 'replay', all: true, runId: 'run' }
export const PROGRESS = { action: 'progress', runId: 'run' }
export const invoice = (invoiceId, more = {}) => ({ type: 'invoice.created', invoiceId, ...more })

/** A plain consumer that fails every message until `mend()`. */
export async function watchBilling(options = {}) {
  const billing = { fails: (_record) => true, done: [], mend: () => Object.assign(billing, { fails: () => false }) }
  async function handler({ Records }) {
    const failed = Records.filter((record) => billing.fails(record))
    billing.done.push(...Records.filter((record) => !failed.includes(record)))
    return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) }
  }
  const watched = { billing: { handler, subject: '/invoiceId', maxReceiveCount: 2, ...options } }
  const { cloud, world } = await startCloudAndWorld({ watched, keepInputs: true })
  onTestFinished(() => cloud.stop())
  const { send, settings } = cloud.watched.billing
  return Object.assign(billing, cloud, {
    world,
    settings,
    list: async (where?) => (await cloud.operate({ action: 'list', where, limit: 1000 })).letters,
    sends: () =>
      cloud.requests().flatMap(({ operation, input }) => (operation === 'SendMessageBatch' ? input.Entries : [])),
    /** As a service or a framework would put it there. */
    sendToDlq: (MessageBody, MessageAttributes = {}) =>
      world.sqs.operations.SendMessage({ QueueUrl: settings.deadLetterQueueUrl, MessageBody, MessageAttributes })
        .MessageId,
    async kill(bodies, sendOptions?) {
      const ids = []
      for (const body of bodies) ids.push(await send(body, sendOptions))
      await cloud.settle()
      return ids
    },
  })
}

export const invoices = (count) => idsUpTo(count, 'inv').map((id) => invoice(id))
