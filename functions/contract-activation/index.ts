import { ConflictError, consumer, LockedError, RejectedError } from 'sqs-reprieve'
import { dynamoInbox } from 'sqs-reprieve/dynamodb'
import * as z from 'zod'
import { contracts } from './contracts.ts'

/** Activates a contract on `escrow.locked`. */
export const handler = consumer({
  schema: z.object({ eventId: z.string().min(1), contractId: z.string().min(1) }),
  key: (event) => event.eventId,
  subject: (event) => event.contractId,
  ledger: dynamoInbox(),

  // There is no try/catch: the repository's timeouts and throttles are recognised as they are, and retried.
  handle: async ({ eventId, contractId }, { signal, tx }) => {
    const contract = await contracts.find(contractId, signal)
    if (!contract) throw new RejectedError('No such contract')
    if (contract.status === 'under-review') throw new LockedError('The contract is under review')
    if (contract.status !== 'pending')
      throw new ConflictError(`A contract that is ${contract.status} cannot be activated`)
    contracts.activate(tx, contractId, eventId)
  },

  // The contract changed after it was read. The next attempt reads its new status.
  classify: (error) => (error instanceof Error && error.name === 'ConditionFailed' ? 'transient' : undefined),

  policy: {
    conflict: {
      // Money in escrow for a cancelled contract is owed back. Any other conflict needs a person, so it goes to the DLQ.
      fallback: async ({ eventId, contractId }, { signal }) => {
        const contract = await contracts.find(contractId, signal)
        if (contract?.status !== 'cancelled') return
        await contracts.noteRefundDue(contractId, eventId, signal)
        return 'done'
      },
    },
  },
})
