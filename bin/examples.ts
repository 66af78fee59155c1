import { billing } from '../functions/billing/local.ts'
import { contractActivation } from '../functions/contract-activation/local.ts'
import { orders } from '../functions/orders/local.ts'
import { receipts } from '../functions/receipts/local.ts'
import type { Scenario } from '../lib/cli/dev-cloud.ts'
import { MINUTE } from '../lib/settings.ts'

/** The examples that need no database. */
export const examples = { orders, 'contract-activation': contractActivation }

const OUTAGE_SO_FAR_MS = 20 * MINUTE
const OUTAGE_TO_COME_MS = 5 * MINUTE

/** What `reprieve dev` and `reprieve console --demo` run: dead letters of every class, a watched queue and an outage. */
export function demo(): Scenario<keyof typeof examples | 'receipts'> {
  const outageEndsAt = Date.now() + OUTAGE_TO_COME_MS
  return {
    options: {
      consumers: {
        orders: orders.consumer,
        'contract-activation': contractActivation.consumer,
        receipts: { handler: receipts(() => Date.now() < outageEndsAt).handler },
      },
      watched: { billing: billing.watched },
    },
    note: 'The mail server of receipts is down, and comes back in five minutes. Watch its incident end by itself.',
    async play(cloud) {
      for (const name of ['orders', 'contract-activation'] as const) {
        await examples[name].seed(cloud)
        for (const sample of examples[name].samples) {
          await cloud.consumers[name].send(sample)
          await cloud.advance('20m')
        }
      }
      for (const sample of billing.samples) await cloud.watched.billing?.send(sample)
      await cloud.advance(`${Date.now() - OUTAGE_SO_FAR_MS - cloud.now()}ms`)
      for (let index = 1; index <= 24; index++) {
        await cloud.consumers.receipts.send({ orderId: `order-${2000 + index}` })
        await cloud.advance('10s')
      }
    },
  }
}
