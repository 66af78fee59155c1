import { startLocal } from 'sqs-reprieve/testing'
import { expect, onTestFinished, test } from 'vitest'
import { contractActivation, escrowLocked } from '../../functions/contract-activation/local.ts'
import { causesOf, outcomesOf } from './outcomes.ts'

async function start(...bodies) {
  const { handler, env } = contractActivation.consumer
  const local = await startLocal(handler, { env })
  onTestFinished(() => local.stop())
  const contracts = await contractActivation.seed(local)
  for (const body of bodies) await local.send(body)
  const repositoryCalls = () => local.requests().flatMap(({ ownClient, operation }) => (ownClient ? [operation] : []))
  return { local, contracts, repositoryCalls }
}

const activation = escrowLocked('escrow-1', 'contract-1')
const isRepository = (operation) => (request) => request.ownClient && request.operation === operation

test('a pending contract is activated, and a duplicate changes nothing', async () => {
  const { local, contracts, repositoryCalls } = await start(activation, activation)
  await local.settle()

  expect(await contracts.get('contract-1')).toMatchObject({ status: 'active', activatedBy: 'escrow-1' })
  expect(outcomesOf(local)).toEqual(['done', 'duplicate'])
  expect(repositoryCalls()).toEqual(['GetItem'])
})

test('a missing field never reaches the use case', async () => {
  const { local, repositoryCalls } = await start(escrowLocked('escrow-1'))
  await local.settle()

  expect(await causesOf(local)).toMatchObject([{ class: 'invalid', paths: ['contractId'], attempts: 1 }])
  expect(repositoryCalls()).toEqual([])
})

test('a repository timeout keeps its type and is retried', async () => {
  const { local, contracts } = await start(activation)
  local.inject({ kind: 'hang', when: isRepository('GetItem'), times: 1 })
  await local.settle()

  expect(outcomesOf(local)).toEqual(['held transient', 'done'])
  expect(local.logs()[0].line.error).toMatch(/^TimeoutError/)
  expect(await contracts.get('contract-1')).toMatchObject({ status: 'active' })
})

test('an activation whose answer was lost is not taken for a conflict', async () => {
  const { local } = await start(activation)
  local.inject({ kind: 'lose-response', when: ({ operation }) => operation === 'TransactWriteItems', times: 1 })
  await local.settle()

  expect(outcomesOf(local)).toEqual(['done'])
})

test('of two escrows that race for one contract, one activates it and the other is a conflict', async () => {
  const { local } = await start(activation, escrowLocked('escrow-2', 'contract-1'))
  await local.settle()

  expect(
    outcomesOf(local)
      .filter((outcome) => outcome !== 'held transient')
      .sort(),
  ).toEqual(['dead conflict', 'done'])
})

test('a contract under review is locked, and is activated after the review', async () => {
  const { local, contracts } = await start(escrowLocked('escrow-3', 'contract-3'))
  await local.advance('90s')
  expect(local.depths()).toMatchObject({ workQueue: 0, scheduled: 1 })
  await contracts.put({ contractId: 'contract-3', status: 'pending' })
  await local.settle()

  expect(outcomesOf(local)).toEqual(['scheduled locked', 'scheduled locked', 'done'])
  expect(await contracts.get('contract-3')).toMatchObject({ status: 'active' })
})

test('an escrow for a cancelled contract is reconciled', async () => {
  const { local, contracts } = await start(escrowLocked('escrow-4', 'contract-4'))
  await local.settle()

  expect(await contracts.get('contract-4')).toMatchObject({ status: 'cancelled', refundsDue: new Set(['escrow-4']) })
  expect(outcomesOf(local)).toEqual(['done'])
})

test('a reconciliation that fails leaves a letter with both errors', async () => {
  const { local } = await start(escrowLocked('escrow-4', 'contract-4'))
  local.inject({ kind: 'deny', when: isRepository('UpdateItem') })
  await local.settle()

  const errors = { error: { name: 'ConflictError' }, fallbackError: { name: 'AccessDeniedException' } }
  expect(await causesOf(local)).toMatchObject([errors])
})

test('the samples leave letters to look at', async () => {
  const { local } = await start(...contractActivation.samples)
  await local.settle()

  expect((await causesOf(local)).map((cause) => cause.class).sort()).toEqual([
    'conflict',
    'invalid',
    'locked',
    'rejected',
  ])
})
