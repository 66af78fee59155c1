import { afterAll, expect, test } from 'vitest'
import { connect } from '../../lib/aws/connect.ts'
import { HOST, hostOf } from '../../lib/aws/host.ts'
import { dynamoLedger } from '../../lib/ledger/dynamodb/leases.ts'
import { startLocal } from '../../lib/local/index.ts'
import { at, claimant, ledgerContract } from './contract.ts'

const local = await startLocal(() => {})
const { send } = hostOf({ [HOST]: { env: local.env } })

afterAll(() => local.stop())

const asker = claimant(
  () => dynamoLedger,
  (host) => connect({ ...host, send }, local.settings, () => 30_000),
)
const { claim, outcome, outliveLeases } = asker
ledgerContract(asker)

test('a killed holder keeps its key and subject until the lease runs out', async () => {
  ;(await claim(at(1))).abandon()
  expect([await outcome(at(1)), await outcome(at(2))]).toEqual(['busy', 'busy'])
})

test('a holder whose lease has been taken over cannot free it', async () => {
  const late = await claim(at(1))
  outliveLeases()
  await claim(at(1))
  await late.release({ inDoubt: false })
  expect([await outcome(at(1)), await outcome(at(2))]).toEqual(['busy', 'busy'])
})

test('a ticket is given back although the table refuses that three times', async () => {
  const taken = await claim({ ticket: 'a#0' })
  local.inject({ kind: 'throttle', times: 3 })
  await taken.release({ inDoubt: false })
  expect((await claim({ ticket: 'a#0' })).refused).toBeUndefined()
})

test.each([1, 2, 3])('a claim knows its own write when answer %i is lost', async (lost) => {
  let writes = 0
  local.inject({ kind: 'lose-response', when: () => ++writes === lost, times: 1 })
  expect((await claim({ ...at(1), ticket: 'a#0' })).refused).toBeUndefined()
  expect(writes).toBe(lost)
})
