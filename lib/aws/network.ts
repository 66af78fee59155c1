import type { ClientRequest } from 'node:http'
import aws4 from 'aws4'
import type { Environment } from '../settings.ts'
import { addressOf, closeIdleSockets, type Endpoint, endpointOf } from './endpoint.ts'
import { type HttpRequest, type HttpResponse, PROTOCOLS, type Protocol } from './protocols.ts'
import { AwsError, type AwsRequest, MISSING_CREDENTIALS, type Service, type Transport } from './transport.ts'

/**
 * Sends each request to its service. SQS and Scheduler go through their SDK clients. The rest go as plain signed HTTP, because every
 * success calls DynamoDB twice, and there the SDK would double both the cold start and the CPU time.
 */
export function network(env: Environment): Transport {
  const transports: Partial<Record<Service, Transport>> = {}
  return (request) => {
    const { service } = request
    transports[service] ??= transportFor(env, service)
    return transports[service](request)
  }
}

function transportFor(env: Environment, service: Service): Transport {
  const unset = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].find((name) => !env[name])
  if (unset) return refusalFor(unset)
  const endpoint = endpointOf(env, service)
  const usesSdk = service === 'sqs' || service === 'scheduler'
  const send = usesSdk ? sdkTransport(endpoint, service) : httpTransport(endpoint, PROTOCOLS[service])
  return (request) =>
    send(request).catch((error) => {
      if (error.status === undefined) closeIdleSockets(endpoint.agent)
      throw error
    })
}

/** It fails each call and not the start, because a consumer with no ledger in AWS may never make one. */
function refusalFor(unset: string): Transport {
  const message =
    `${unset} is not set. Reprieve reads credentials only from the environment, not from a profile or a container's ` +
    'endpoint. On Lambda, turn SnapStart off and do not unset the variable. Elsewhere, export it or use the test kit.'
  return (request) => Promise.reject(new AwsError(request, MISSING_CREDENTIALS, message))
}

// A batch in which nothing fails needs neither client, and loading the first costs more than all the rest of a cold start.
const CLIENTS = { sqs: () => import('./sqs-client.ts'), scheduler: () => import('./scheduler-client.ts') }

function sdkTransport(endpoint: Endpoint, service: keyof typeof CLIENTS): Transport {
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

/** Calls one service over plain signed HTTP. */
export function httpTransport(endpoint: Endpoint, protocol: Protocol): Transport {
  return async (call) => {
    const response = await exchange(endpoint, call, protocol.request(call.operation, call.input))
    if (response.status < 300) return protocol.output(response, call.operation)
    const { name = `Http${response.status}`, message = name, details } = protocol.error(response)
    throw Object.assign(new AwsError(call, name, message, response.status), { details })
  }
}

function exchange(endpoint: Endpoint, call: AwsRequest, httpRequest: HttpRequest) {
  const { service, region, url, client, agent, credentials } = endpoint
  const { port } = url
  const { host, hostname, path } = addressOf(endpoint, httpRequest)
  const { method, headers, body, presigned } = httpRequest
  return new Promise<HttpResponse>((resolve, reject) => {
    const signed = presigned
      ? httpRequest
      : aws4.sign({ service, region, host, method, path, headers, body }, credentials)
    const request = client.request({ agent, hostname, port, method, path: signed.path, headers: signed.headers })
    const timer = setTimeout(giveUp, call.timeoutMs, request, call)
    request.on('error', (error) => reject(failureOf(call, error)))
    request.on('close', () => clearTimeout(timer))
    request.on('response', (response) => {
      const chunks: Buffer[] = []
      const { statusCode: status = 0, headers } = response
      response.on('data', (chunk) => chunks.push(chunk))
      response.on('error', (error) => reject(failureOf(call, error)))
      response.on('end', () => resolve({ status, headers, body: Buffer.concat(chunks).toString() }))
    })
    request.end(body)
  })
}

function giveUp(request: ClientRequest, call: AwsRequest): void {
  request.destroy(new AwsError(call, 'TimeoutError', `no answer within ${call.timeoutMs} ms`))
}

function failureOf(call: AwsRequest, error: NodeJS.ErrnoException): AwsError {
  return error instanceof AwsError ? error : new AwsError(call, error.code ?? error.name, error.message)
}
