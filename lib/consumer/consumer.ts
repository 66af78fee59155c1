import middy, { type MiddyfiedHandler } from '@middy/core'
import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda'
import { type Delivery, deliveryOf } from '../message/delivery.ts'
import { isRehearsalRequest } from '../message/rehearsal.ts'
import { runBatch } from './batch.ts'
import { type Invocation, invocationOf } from './invocation.ts'
import { jobOf } from './job.ts'
import type { ConsumerOptions } from './options.ts'
import { rehearse } from './rehearse.ts'

/** A middy handler. What is added with `.use()` wraps the batch. */
export type Consumer = MiddyfiedHandler<SQSEvent, SQSBatchResponse, Error, Context>

type Middleware = (chain: Consumer) => unknown

/** Makes the Lambda handler for one queue from a schema and a function that handles one event. */
export function consumer<Event, Tx = undefined>(options: ConsumerOptions<Event, Tx>): Consumer {
  const job = jobOf(options)
  const middlewares: Middleware[] = []

  async function handler(event: SQSEvent, context: Context) {
    const invocation = invocationOf(job, options.logger, context)
    try {
      if (isRehearsalRequest(event)) return await dryRun(middlewares, context, () => rehearse(invocation, event))
      return await answer(invocation, middlewares, event, context)
    } finally {
      invocation.deadline.cancel()
    }
  }

  // The chain is built inside the handler, because no hook of middy's can overrule a middleware's response.
  const methods = ['use', 'before', 'after', 'onError'].map((method) => {
    const add = (middleware: unknown) => {
      const apply: Middleware = (chain) => Reflect.get(chain, method)(middleware)
      // Lets middy refuse a malformed one now.
      apply(middy())
      middlewares.push(apply)
      return handler
    }
    return [method, add]
  })
  return Object.assign(handler, Object.fromEntries(methods))
}

/** A schema may read configuration that a middleware loads, so a dry run passes through them as an empty batch. */
async function dryRun<Answer>(middlewares: Middleware[], context: Context, check: () => Promise<Answer>) {
  let answer: Answer | undefined
  async function checkInside(): Promise<SQSBatchResponse> {
    answer = await check()
    return { batchItemFailures: [] }
  }
  const chain: Consumer = middy<SQSEvent, SQSBatchResponse>(checkInside, { timeoutEarlyInMillis: 0 })
  for (const apply of middlewares) apply(chain)
  // A middleware may refuse an empty batch. Those before it have run all the same.
  await chain({ Records: [] }, context).catch(() => {})
  return answer ?? check()
}

async function answer(invocation: Invocation, middlewares: Middleware[], event: SQSEvent, context: Context) {
  if (!Array.isArray(event?.Records)) {
    throw new Error('This function consumes an SQS queue, and the event has no Records. Send a message to its queue.')
  }
  // Read before any middleware can rewrite a body.
  const deliveries = event.Records.map((record) => deliveryOf(record, invocation.aws.host.now()))
  const unsettled = new Set(deliveries)

  async function handleBatch({ Records }: SQSEvent): Promise<SQSBatchResponse> {
    const passed = new Set(Records.map(({ messageId }) => messageId))
    const batch = deliveries.filter(({ id }) => passed.has(id))
    for (const delivery of await runBatch(invocation, batch)) unsettled.delete(delivery)
    invocation.report.publish()
    return responseFor(unsettled)
  }

  const chain: Consumer = middy(handleBatch, { timeoutEarlyInMillis: 0 })
  for (const apply of middlewares) apply(chain)
  try {
    // A middleware may add failures, and can take none away.
    const response: Partial<SQSBatchResponse> | undefined = await chain(event, context)
    const added = new Set(Array.from(response?.batchItemFailures ?? [], (failure) => failure?.itemIdentifier))
    return responseFor(deliveries.filter((delivery) => unsettled.has(delivery) || added.has(delivery.id)))
  } finally {
    if (invocation.deadline.hasHung())
      await endProcess(
        invocation,
        deliveries.filter((each) => !unsettled.has(each)),
      )
  }
}

function responseFor(kept: Iterable<Delivery>): SQSBatchResponse {
  const ids = new Set(Array.from(kept, ({ id }) => id))
  return { batchItemFailures: Array.from(ids, (itemIdentifier) => ({ itemIdentifier })) }
}

/** A handler that is still running would wake in the next invocation. Lambda will hear no response, so delete here. */
async function endProcess({ aws, workQueue }: Invocation, finished: Delivery[]): Promise<never> {
  await Promise.allSettled(finished.map(({ receiptHandle }) => workQueue.delete(receiptHandle)))
  return aws.host.exit()
}
