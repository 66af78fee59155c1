import type { Context, SQSEvent, SQSRecord } from 'aws-lambda'
import { type Delivery, deliveryOf, withContent } from '../message/delivery.ts'
import { isRehearsalRequest } from '../message/rehearsal.ts'
import { runBatch } from './batch.ts'
import { type Invocation, invocationOf } from './invocation.ts'
import { jobOf } from './job.ts'
import { type Chain, type Consumer, chainOf, type Middleware, responseFor, withMiddyMethods } from './middleware.ts'
import type { ConsumerOptions } from './options.ts'
import { rehearse } from './rehearse.ts'
import { reportingStrayRejections } from './stray-rejections.ts'

/** Makes the Lambda handler for one queue from a schema and a function that handles one event. */
export function consumer<Event, Tx = undefined>(options: ConsumerOptions<Event, Tx>): Consumer {
  const job = jobOf(options)
  const middlewares: Middleware[] = []

  async function handler(event: SQSEvent, context: Context) {
    const invocation = invocationOf(job, options.logger, context)
    const chain = chainOf(middlewares, context)
    const respond = async () =>
      isRehearsalRequest(event) ? dryRun(chain, () => rehearse(invocation, event)) : answer(invocation, chain, event)
    try {
      return await reportingStrayRejections((error) => invocation.report.strayRejection(error), respond)
    } finally {
      invocation.deadline.cancel()
    }
  }

  return withMiddyMethods(handler, middlewares)
}

/** A schema may read configuration that a middleware loads, so a dry run passes through them as an empty batch. */
async function dryRun<Answer>(chain: Chain, check: () => Promise<Answer>) {
  let answer: Answer | undefined
  async function checkInside() {
    answer = await check()
    return responseFor([])
  }
  // A middleware may refuse an empty batch. Those before it have run all the same.
  await chain({ Records: [] }, checkInside).catch(() => {})
  return answer ?? check()
}

async function answer(invocation: Invocation, chain: Chain, event: SQSEvent) {
  if (!Array.isArray(event?.Records)) {
    throw new Error('This function consumes an SQS queue, and the event has no Records. Send a message to its queue.')
  }
  // Read before any middleware can rewrite a body.
  const records = new Map(event.Records.map((record) => [deliveryOf(record, invocation.aws.host.now()), record]))
  const deliveries = [...records.keys()]
  const unsettled = new Set(deliveries)

  async function handleBatch(invocation: Invocation, batch: Delivery[]) {
    for (const delivery of await runBatch(invocation, batch)) unsettled.delete(delivery)
    invocation.report.publish()
    return responseFor(Array.from(unsettled, ({ id }) => id))
  }

  try {
    const result = await chain(event, ({ Records }) => {
      const passed = new Set(Records.map(({ messageId }) => messageId))
      const batch = deliveries.filter(({ id }) => passed.has(id))
      return handleBatch(invocation, batch)
    })
    if ('thrown' in result) return await handleBatch(oneAtATime(invocation, chain, records), deliveries)
    // A middleware may add failures, and can take none away.
    const added = new Set(Array.from(result.response?.batchItemFailures ?? [], (failure) => failure?.itemIdentifier))
    return responseFor(deliveries.filter((each) => unsettled.has(each) || added.has(each.id)).map(({ id }) => id))
  } finally {
    if (invocation.deadline.hasHung())
      await endProcess(
        invocation,
        deliveries.filter((each) => !unsettled.has(each)),
      )
  }
}

/**
 * A middleware threw on the batch, perhaps over one body. So each message now passes through the middleware by itself,
 * and only those on which it throws again fail. Middleware expects one invocation at a time, hence no concurrency.
 */
function oneAtATime(invocation: Invocation, chain: Chain, records: Map<Delivery, SQSRecord>): Invocation {
  return {
    ...invocation,
    job: { ...invocation.job, concurrency: 1 },
    async viaMiddleware(delivery, message, attempt) {
      const record = records.get(delivery)
      let attempted: ReturnType<typeof attempt> | undefined
      const result = await chain({ Records: record ? [withContent(record, message)] : [] }, async ({ Records }) => {
        if (Records.length > 0) attempted = attempt()
        await attempted
        return responseFor([])
      }).catch((thrown) => ({ thrown }))
      return attempted ?? ('thrown' in result ? attempt(result) : undefined)
    },
  }
}

/** A handler that is still running would wake in the next invocation. Lambda will hear no response, so delete here. */
async function endProcess({ aws, workQueue }: Invocation, finished: Delivery[]): Promise<never> {
  await Promise.allSettled(finished.map(({ receiptHandle }) => workQueue.delete(receiptHandle)))
  return aws.host.exit()
}
