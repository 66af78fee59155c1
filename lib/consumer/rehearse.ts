import pMap from 'p-map'
import type { Refusal } from '../ledger/ledger.ts'
import { headlineOf } from '../message/cause.ts'
import type { Rehearsal, RehearsalRequest, RehearsalResponse } from '../message/rehearsal.ts'
import { fromStored } from '../message/stored.ts'
import { claimContextOf } from './attempt.ts'
import { failedInParsing } from './failure.ts'
import type { Invocation } from './invocation.ts'
import { jobFor } from './job.ts'
import { judge } from './judge.ts'
import { peekInOrder } from './versions.ts'

const FORECASTS: Partial<Record<Refusal['refused'], Omit<Rehearsal, 'id'>>> = {
  duplicate: { outcome: 'done', reason: 'Its key is already finished.' },
  stale: { outcome: 'stale', reason: 'A newer version of its subject has been applied.' },
  'other-content': { outcome: 'conflict', reason: 'Its key was finished by a message with other content.' },
  overtaken: { outcome: 'would-run', reason: 'It would first wait for a newer version that has not finished.' },
}

/** Says what a replay of each message would come to, from the schema and the ledger. Nothing is changed. */
export async function rehearse(invocation: Invocation, { messages }: RehearsalRequest): Promise<RehearsalResponse> {
  const forecast = async ({
    force = false,
    rewind,
    ...stored
  }: RehearsalRequest['messages'][number]): Promise<Rehearsal> => {
    const message = fromStored(stored)
    const { id } = message
    const job = jobFor(invocation.job, message, { generation: 1, carried: true })
    const reading = await job.read(message)
    if (!reading.ok) {
      const failure = judge(invocation, job, await failedInParsing(invocation, job, id, reading.error))
      if (failure.class !== 'invalid') {
        return { id, outcome: 'unchecked', reason: `The schema threw ${headlineOf(failure.error)}` }
      }
      return { id, outcome: 'invalid', reason: failure.error.message, issues: failure.error.issues }
    }
    const request = {
      ...reading.identity,
      consumer: invocation.settings.consumer,
      replayed: true,
      force,
      rewind: rewind ? 'dry-run' : undefined,
    }
    const refusal = await peekInOrder(job.ledger, request, claimContextOf(invocation))
    return { id, outcome: 'would-run', ...(refusal && FORECASTS[refusal.refused]) }
  }
  try {
    return { rehearsals: await pMap(messages, forecast, { concurrency: 10 }) }
  } catch (outage) {
    return { outage: String(outage) }
  }
}
