import { contractActivation, escrowLocked } from '../../functions/contract-activation/local.ts'
import { check, heading, scene } from './screen.ts'
import { play, type Stage, stageFor } from './stage.ts'

type Contracts = Awaited<ReturnType<typeof contractActivation.seed>>

export async function tour(): Promise<void> {
  heading('2. functions/contract-activation, on DynamoDB')
  const stage = await stageFor('contract-activation', contractActivation.consumer)
  await play(stage, contractActivation.seed, [timeout, underReview, cancelled, malformed])
}

const statusOf = async (contracts: Contracts, id: string) => (await contracts.get(id))?.status

/** The inbox writes to a contract in a transaction with the key, so this counts those. */
const writesOf = ({ local }: Stage) =>
  local.requests().filter(({ operation }) => operation === 'TransactWriteItems').length

async function timeout(stage: Stage, contracts: Contracts): Promise<void> {
  const { local, send, aside } = stage
  scene('A timeout is retried, and a duplicate changes nothing.')
  local.inject({ kind: 'hang', when: ({ ownClient }) => ownClient, times: 1 })
  aside('(the contracts table stops answering, for one request)')
  for (const name of ['escrow-1', 'escrow-1 copy']) {
    await send(name, escrowLocked('escrow-1', 'contract-1'))
    await local.settle()
  }
  check('contract-1', await statusOf(contracts, 'contract-1'), 'active')
  check('writes to it', writesOf(stage), 1)
}

async function underReview({ local, send, aside }: Stage, contracts: Contracts): Promise<void> {
  scene('A contract under review counts as locked.')
  await send('escrow-3', escrowLocked('escrow-3', 'contract-3'))
  await local.advance('45s')
  await contracts.put({ contractId: 'contract-3', status: 'pending' })
  aside('(the review ends)')
  await local.settle()
  check('contract-3', await statusOf(contracts, 'contract-3'), 'active')
}

async function cancelled({ local, send }: Stage, contracts: Contracts): Promise<void> {
  scene('A cancelled contract cannot be activated, so the fallback for conflicts reconciles it.')
  await send('escrow-4', escrowLocked('escrow-4', 'contract-4'))
  await local.settle()
  check('refunds due on contract-4', [...((await contracts.get('contract-4'))?.refundsDue ?? [])], ['escrow-4'])
}

async function malformed(stage: Stage, contracts: Contracts): Promise<void> {
  const { local, send, tell, operate } = stage
  scene('A malformed message dies with its cause. It is fixed, and replayed twice with one effect.')
  const writesBefore = writesOf(stage)
  const id = await send('escrow-2', escrowLocked('escrow-2'))
  await local.settle()

  const letter = await operate({ action: 'show', id })
  tell(id, 'letter', letter.body)
  for (const { path, message } of letter.cause.error.issues ?? []) tell(id, 'cause', `${path}: ${message}`)
  const body = JSON.stringify(escrowLocked('escrow-2', 'contract-2'))
  tell(id, 'fixed', body)
  for (const time of ['by an operator', 'a second time']) {
    tell(id, 'replayed', time)
    const { leftLetters } = await operate({ action: 'replay', ids: [id], body })
    for (const { reason } of leftLetters) tell(id, 'not sent', reason)
    await local.settle()
  }
  check('the letter', (await operate({ action: 'show', id })).status, 'resolved')
  check('contract-2', await statusOf(contracts, 'contract-2'), 'active')
  check('writes to it', writesOf(stage) - writesBefore, 1)
}
