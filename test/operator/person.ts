/** A shop with two customers, of whom Eve asks to be erased. */

import { openShop } from './shop.ts'

const PERSON = /customer-7|eve@example|eveline/i
export const ERASE = {
  action: 'erase',
  where: { subject: 'customer-7' },
  by: 'dpo',
  reason: 'Request 41, from customer-7.',
}
export const eve = (id) => ({ id, customer: 'customer-7', email: 'eve@example.com' })
export const adam = (id) => ({ id, customer: 'customer-8' })
export const open = (options?) => openShop({ subject: (event) => event.customer ?? 'none', ...options })

/** Every row and object that still names the person, but for the ledger's subjects, which stay. */
export async function tracesIn(shop) {
  const lines = (await shop.everythingStored()).split('\n')
  return lines.filter((line) => PERSON.test(line) && !line.includes('#subject#'))
}
