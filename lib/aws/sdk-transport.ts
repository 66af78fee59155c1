import type { Endpoint } from './endpoint.ts'
import { AwsError, type Transport } from './transport.ts'

// A batch in which nothing fails needs neither client, and loading the first costs more than all the rest of a cold start.
const CLIENTS = { sqs: () => import('./sqs-client.ts'), scheduler: () => import('./scheduler-client.ts') }

export function sdkTransport(endpoint: Endpoint, service: keyof typeof CLIENTS): Transport {
  const { region, credentials, override, agent } = endpoint
  const requestHandler = { httpAgent: agent, httpsAgent: agent }
  const config = { region, credentials, endpoint: override, requestHandler, maxAttempts: 1 }
  const client = CLIENTS[service]().then(({ connect }) => connect(config))

  return async (request) => {
    const call = await client
    const timeout = new AbortController()
    const timer = setTimeout(() => timeout.abort(), request.timeoutMs)
    try {
      // The caller pairs each operation with its input.
      return await call(request.operation, request.input as never, { abortSignal: timeout.signal })
    } catch (error) {
      const { name, code, message, $metadata } = Object(error)
      if (timeout.signal.aborted)
        throw new AwsError(request, 'TimeoutError', `no answer within ${request.timeoutMs} ms`)
      // An answer that is cut off after its 200 is no answer.
      const status = $metadata?.httpStatusCode >= 300 ? $metadata.httpStatusCode : undefined
      throw new AwsError(request, code ?? name, message, status)
    } finally {
      clearTimeout(timer)
    }
  }
}
