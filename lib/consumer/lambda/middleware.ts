import middy, { type MiddyfiedHandler } from '@middy/core'
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda'
import { type Delivery, withContent } from '../../message/delivery.ts'
import type { Message } from '../../message/message.ts'

/** A middy handler. What is added with `.use()` wraps the batch. */
export type Consumer = MiddyfiedHandler<SQSEvent, SQSBatchResponse, Error, Context>

/** One call of `.use()`, `.before()`, `.after()` or `.onError()`, to be repeated on each invocation's chain. */
export type Middleware = (chain: Consumer) => unknown

/** `thrown`: a middleware threw before `work` could start, whether or not another then swallowed the error. */
type ChainResult = { response: Partial<SQSBatchResponse> | undefined } | { thrown: unknown }

export type Chain = (event: SQSEvent, work: (event: SQSEvent) => Promise<SQSBatchResponse>) => Promise<ChainResult>

/** Gives a handler middy's methods. It builds the chain itself, since no hook of middy's can overrule a response. */
export function withMiddyMethods(handler: object, middlewares: Middleware[]): Consumer {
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

export function chainOf(middlewares: Middleware[], context: Context): Chain {
  if (middlewares.length === 0) return async (event, work) => ({ response: await work(event) })
  return async (event, work) => {
    let started = false
    let stopped: ChainResult | undefined
    const start = (passed: SQSEvent) => {
      started = true
      return work(passed)
    }
    const chain: Consumer = middy(start, { timeoutEarlyInMillis: 0 })
    for (const apply of middlewares) apply(chain)
    // Added last, so it runs first and sees the error as it was thrown.
    chain.onError(({ error }) => {
      if (!started) stopped = { thrown: error }
    })
    try {
      const response = await chain(event, context)
      return stopped ?? { response }
    } catch (error) {
      if (stopped) return stopped
      throw error
    }
  }
}

/** Runs one message's attempt inside the middleware. Gives nothing if a middleware skips the message. */
export type ViaMiddleware = <Result>(
  delivery: Delivery,
  message: Message,
  attempt: (stopped?: { thrown: unknown }) => Promise<Result>,
) => Promise<Result | undefined>

/**
 * A middleware threw on the batch, perhaps over one body. So each message now passes through the middleware by itself,
 * and only those on which it throws again fail.
 */
export function oneAtATime(chain: Chain, records: Map<Delivery, SQSRecord>): ViaMiddleware {
  return async (delivery, message, attempt) => {
    const record = records.get(delivery)
    let attempted: ReturnType<typeof attempt> | undefined
    const result = await chain({ Records: record ? [withContent(record, message)] : [] }, async ({ Records }) => {
      if (Records.length > 0) attempted = attempt()
      await attempted
      return responseFor([])
    }).catch((thrown) => ({ thrown }))
    return attempted ?? ('thrown' in result ? attempt(result) : undefined)
  }
}

export function responseFor(failedIds: Iterable<string>): SQSBatchResponse {
  return { batchItemFailures: Array.from(new Set(failedIds), (itemIdentifier) => ({ itemIdentifier })) }
}
