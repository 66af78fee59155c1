import type { PoolClient } from 'pg'
import { consumer, RejectedError, route } from 'sqs-reprieve'
import { postgresInbox } from 'sqs-reprieve/postgres'
import * as z from 'zod'
import { pool } from './database.ts'

const schema = z.object({ eventId: z.string().min(1), productId: z.string().min(1), version: z.int() })
type ProductEvent = z.infer<typeof schema>

/** Lists and unlists products. */
export const handler = consumer({
  routes: {
    'product.listed': route({ schema, handle: ({ productId }, { tx }) => setListed(tx, productId, true) }),
    'product.unlisted': route({ schema, handle: ({ productId }, { tx }) => setListed(tx, productId, false) }),
  },
  key: (event: ProductEvent) => event.eventId,
  subject: (event: ProductEvent) => event.productId,
  // An "unlist" that comes back from a retry must not undo a newer "list".
  version: (event: ProductEvent) => event.version,
  // The key, the version and what is written through `tx` commit together.
  ledger: postgresInbox(pool),
})

async function setListed(tx: PoolClient, productId: string, listed: boolean): Promise<void> {
  // If another transaction holds the row, this throws 55P03, and the message comes back in a minute.
  const { rowCount } = await tx.query('SELECT FROM products WHERE id = $1 FOR UPDATE NOWAIT', [productId])
  if (rowCount === 0) throw new RejectedError('No such product')
  await tx.query('UPDATE products SET listed = $2 WHERE id = $1', [productId, listed])
}
