import { expect, test } from 'vitest'
import { invoices, watchBilling } from './billing.ts'

test('a letter that changed back during an unfinished count is counted right, although the index lags', async () => {
  const billing = await watchBilling()
  const ids = await billing.kill(invoices(1))
  await billing.operate({})
  await billing.operate({ action: 'discard', ids, reason: 'Not wanted' })
  const heal = billing.inject({ kind: 'deny', when: ({ input }) => input.Item?.pk.S.startsWith(':consumer#') })
  await billing.operate({}).catch(() => undefined)
  await billing.operate({ action: 'restore', ids })
  heal()

  const { operations } = billing.world.dynamodb
  const { Query } = operations
  operations.Query = async (input) => (input.IndexName === 'uncounted' ? { Items: [] } : Query(input))
  expect(await billing.operate({})).toMatchObject({ allClear: false, consumers: [{ letters: { open: 1 } }] })
})
