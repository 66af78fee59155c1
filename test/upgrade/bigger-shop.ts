// The same team's code, grown to use what 0.2.0 added. It too runs unchanged on both sides of an upgrade.
import { consumer } from 'sqs-reprieve'
import { dynamoInbox } from 'sqs-reprieve/dynamodb'
import { handlerOfShop, options } from './shop.ts'

export function biggerShop({ isBroken }) {
  const { handle, handled } = handlerOfShop({ isBroken })
  const plain = () => consumer({ ...options, handle })
  const consumers = {
    orders: { handler: plain() },
    shipments: { handler: plain() },
    refunds: { handler: plain() },
    accounts: { handler: plain(), fifo: true },
    devices: { handler: plain(), fifo: true },
    payments: { handler: consumer({ ...options, handle, ledger: dynamoInbox() }) },
  }
  // An event that fails as `always` does so after the upgrade too.
  async function handler({ Records: [{ body, messageAttributes }] }) {
    const { id, fails } = JSON.parse(body)
    if (fails === 'always' || (isBroken && fails)) throw new Error('Billing is broken')
    handled.push({ id, messageAttributes })
  }
  const watched = { billing: { handler, subject: '/subject', batchSize: 1, maxReceiveCount: 2 } }
  return { consumers, watched, handled }
}

export const numbered = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${prefix}-${index + 1}`)

/** Enough to open an incident. */
export const PARKED = numbered('parked', 11)
export const HELD = numbered('held', 10)
export const BLOCKED = numbered('blocked', 3)
