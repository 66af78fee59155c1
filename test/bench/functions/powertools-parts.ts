// What the Powertools functions share: idempotency, one log line a message, and one metrics line a batch.
import { processPartialResponse } from '@aws-lambda-powertools/batch'
import { IdempotencyConfig, makeIdempotent } from '@aws-lambda-powertools/idempotency'
import { DynamoDBPersistenceLayer } from '@aws-lambda-powertools/idempotency/dynamodb'
import { Logger } from '@aws-lambda-powertools/logger'
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics'
import { handle } from './job.ts'

/** `orderOf` gives a record's parsed body. `route` decides which of the failures go back to the queue. */
export function powertools({ processor, orderOf, route, clientConfig, job = handle }) {
  const logger = new Logger({ serviceName: 'orders' })
  const metrics = new Metrics({ namespace: 'Shop', serviceName: 'orders' })
  // Like Reprieve, it refuses a finished key that comes with other content.
  const config = new IdempotencyConfig({ eventKeyJmesPath: 'eventId', payloadValidationJmesPath: '@' })
  const persistenceStore = new DynamoDBPersistenceLayer({ tableName: process.env.IDEMPOTENCY_TABLE, clientConfig })
  const handleOnce = makeIdempotent(job, { persistenceStore, config })

  async function recordHandler(record) {
    const order = orderOf(record)
    await handleOnce(order)
    logger.info('Message done', { messageId: record.messageId, orderId: order.orderId })
  }

  return async (event, context) => {
    config.registerLambdaContext(context)
    logger.addContext(context)
    const options = { context, throwOnFullBatchFailure: false }
    const response = await processPartialResponse(event, recordHandler, processor, options)
    const { errors, failureMessages, successMessages } = processor
    const failures = failureMessages.map((record, index) => ({ record, error: errors[index] }))
    for (const { record, error } of failures) logger.warn('Message failed', { messageId: record.messageId, error })
    metrics.addMetric('Done', MetricUnit.Count, successMessages.length)
    metrics.addMetric('Failed', MetricUnit.Count, failures.length)
    metrics.publishStoredMetrics()
    return route && failures.length > 0 ? route(failures) : response
  }
}
