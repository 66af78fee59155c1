import { poll } from '../../lib/local/poller.ts'
import { withLaggingIndexes } from '../simulation/world/lagging-index.ts'

const INDEX_LAG_MS = 1500
const DEPTH_LAG_MS = 5000
const EXTRA_POLLERS = 3

/** Replaces operations of the local AWS. `wrap` is given the one that it replaces. */
function intercept({ operations }, names: string[], wrap) {
  const originals = { ...operations }
  for (const name of names) operations[name] = (input) => wrap(input, originals[name], name)
  return originals
}

/** Gives the local AWS what the real one has and the kit leaves out: indexes and depths that lag, short polls that miss. */
export function makeInconsistent(world, table: string) {
  const writes = ['PutItem', 'UpdateItem', 'DeleteItem', 'Query']
  const dynamodb = intercept(world.dynamodb, writes, (input, _original, operation) =>
    lagging({ service: 'dynamodb', operation, input }),
  )
  const consistent = { now: world.now, send: async ({ operation, input }) => dynamodb[operation](input) }
  const lagging = withLaggingIndexes(consistent, table, INDEX_LAG_MS, { between: (_least, most) => most })

  const depths = new Map()
  intercept(world.sqs, ['GetQueueAttributes'], (input, original) => {
    const key = JSON.stringify(input)
    if (!(depths.get(key)?.until > world.now())) {
      depths.set(key, { answer: original(input), until: world.now() + DEPTH_LAG_MS })
    }
    return depths.get(key).answer
  })

  intercept(world.sqs, ['ReceiveMessage'], (input, original) =>
    input.QueueUrl.includes('-dlq') && !input.WaitTimeSeconds ? {} : original(input),
  )
}

/** Delivers a consumer's messages in several invocations at once, as Lambda does. Returns a function that ends that. */
export function deliverInParallel(world, { settings: { consumer, queueUrl, queueArn } }) {
  async function invoke(event) {
    const input = { FunctionName: `${consumer}-consumer`, Payload: JSON.stringify(event) }
    const { Payload, FunctionError } = await world.lambda.operations.Invoke(input)
    if (FunctionError) throw new Error(Payload)
    return JSON.parse(Payload)
  }
  let stopped = false
  const pollers = Array.from({ length: EXTRA_POLLERS }, async () => {
    while (!stopped) {
      await poll({ send: world.send, queueUrl, queueArn, batchSize: 2, invoke })
      await new Promise((resolve) => setTimeout(resolve, 10))
    }
  })
  return () => {
    stopped = true
    return Promise.all(pollers)
  }
}
