import { fileURLToPath } from 'node:url'
import type { SQSEvent } from 'aws-lambda'
import type { World } from './aws/world.ts'
import { consumerView } from './consumer-view.ts'
import { type DeployedFunction, deployConsumer, deployShared, REPLAY_FUNCTION } from './deployment.ts'
import { type EventLog, errorLine } from './event-log.ts'
import { type InvokeOptions, localFunction, type Runtime } from './function.ts'
import type { LocalServer } from './http/server.ts'
import { nextTraceHeader } from './lineage.ts'
import { type ConsumerOptions, checkTimeout } from './options.ts'
import { setVariables } from './own-clients.ts'
import { poll } from './poller.ts'

/** What the functions of one kit share. */
export interface KitContext {
  world: World
  server: LocalServer
  eventLog: EventLog
  /** Registers a clean-up for when the kit stops. */
  atStop(release: () => unknown): void
}

export function startReplayFunction(kit: KitContext) {
  const runtime = async () => (await import('../dead-letters/handler.ts')).handler
  return start(kit, deployShared(kit.world), runtime).invoke
}

export type RunningConsumer = Awaited<ReturnType<typeof startConsumer>>

export async function startConsumer(kit: KitContext, name: string, options: ConsumerOptions) {
  const { world, server, eventLog } = kit
  const { fifo, batchSize = 10 } = options
  let { timeoutSeconds } = options
  const { runtime, version } = await codeOf(kit, options)
  const deployed = deployConsumer(world, name, { fifo, timeoutSeconds, version })
  const { invoke, warm } = start(kit, { ...deployed, env: { ...options.env, ...deployed.env } }, runtime, name)
  world.lambda.define(deployed.functionName, (event) => invoke(event))
  await warm()

  const { queueUrl, queueArn } = deployed.settings
  const queue = world.sqs.queue(queueUrl)
  const mapping = {
    send: world.send,
    queueUrl,
    queueArn,
    batchSize,
    invoke(event: SQSEvent) {
      eventLog.emit({ type: 'delivered', records: event.Records }, name)
      const causes = event.Records.map(({ attributes }) => attributes.AWSTraceHeader)
      return invoke(event, { causes, timeoutSeconds })
    },
  }
  const isEnabled = () => world.lambda.mappings.isEnabled(deployed.mappingId)
  const nextDeliveryAt = () => (isEnabled() ? queue.nextDueAt() : Number.POSITIVE_INFINITY)
  return {
    queue,
    nextDeliveryAt,
    view: {
      ...consumerView(deployed.settings, world, server, eventLog),
      setTimeout(seconds: number): void {
        checkTimeout("setTimeout()'s argument", seconds)
        timeoutSeconds = seconds
      },
    },
    async deliver(): Promise<boolean> {
      if (nextDeliveryAt() > world.now()) return false
      await poll({ ...mapping, report: (polled) => eventLog.emit({ type: 'returned', ...polled }, name) })
      return true
    },
  }
}

async function codeOf(kit: KitContext, { handler, env = {}, memoryMb, bundling }: ConsumerOptions) {
  if (typeof handler === 'function') {
    const runtime: Runtime = async () => (event, context) => {
      // Another consumer may have given the same variables other values.
      setVariables(env)
      return handler(event, context)
    }
    return { runtime, version: undefined }
  }
  // Loading esbuild would slow the start of every kit.
  const { bundled } = await import('./child/bundled.ts')
  const code = bundled(typeof handler === 'string' ? handler : fileURLToPath(handler), { memoryMb, bundling })
  kit.atStop(code.remove)
  return code
}

/** Starts a consumer's function or, when no `consumer` is named, the replay function. */
function start(kit: KitContext, deployed: DeployedFunction<unknown>, runtime: Runtime, consumer?: string) {
  const { world, server, eventLog } = kit
  const name = consumer ?? REPLAY_FUNCTION
  const write = (line: string) => eventLog.write(name, line, consumer)
  const { invoke, warm, stop } = localFunction({
    ...deployed,
    env: { ...deployed.env, ...server.env },
    runtime,
    now: world.now,
    write,
    admit: (signal) => server.admit(name, signal),
  })
  kit.atStop(stop)

  return {
    warm,
    /** `causes` are the trace headers of the messages that led to this invocation. */
    async invoke(
      event: unknown,
      { causes = [], ...options }: InvokeOptions & { causes?: (string | undefined)[] } = {},
    ) {
      try {
        const traceHeader = nextTraceHeader(deployed.functionName, causes, world.now())
        return await invoke(event, { ...options, traceHeader })
      } catch (error) {
        write(errorLine(error))
        throw error
      }
    },
  }
}
