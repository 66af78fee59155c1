// A team's code, written for the first release. It runs unchanged on both sides of an upgrade.
import { consumer, LockedError, RejectedError } from 'sqs-reprieve'
import { postgresInbox } from 'sqs-reprieve/postgres'
import * as z from 'zod'

const schema = z.object({ id: z.string(), subject: z.string(), version: z.int(), fails: z.string().optional() })
export const options = {
  schema,
  key: (event) => event.id,
  subject: (event) => event.subject,
  version: (event) => event.version,
}

export const event = (id, fields = {}) => ({ id, subject: `about-${id}`, version: 1, ...fields })

const FAILURES = {
  locked: () => new LockedError('The row is locked'),
  rejected: () => new RejectedError('No such customer'),
  down: () => Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' }),
  bug: () => new TypeError('total is not a function'),
}

/** While `isBroken`, an event fails as its `fails` says. */
export function handlerOfShop({ isBroken }) {
  const handled = []
  async function handle({ id, fails }, { attempt, message }) {
    if (isBroken && fails) throw FAILURES[fails]()
    handled.push({ id, attempt, message })
  }
  return { handle, handled }
}

export function shop(pool, { isBroken }) {
  const { handle, handled } = handlerOfShop({ isBroken })
  const consumers = {
    orders: { handler: consumer({ ...options, handle }) },
    invoices: { handler: consumer({ ...options, handle, envelope: 'eventbridge' }) },
    emails: { handler: consumer({ ...options, handle, repeatable: false }) },
    accounts: { handler: consumer({ ...options, handle }), fifo: true },
    stock: { handler: consumer({ ...options, handle, ledger: postgresInbox(pool) }) },
  }
  return { consumers, handled }
}

export const inEventBridge = (detail) => ({
  version: '0',
  id: 'bus-1',
  'detail-type': 'invoice.issued',
  source: 'billing',
  detail,
})
