import type { Environment } from '../settings.ts'
import { closeIdleSockets, type Endpoint, endpointOf } from './endpoint.ts'
import { sdkTransport } from './sdk.ts'
import { signedHttp } from './signed-http.ts'
import { AwsError, type Service, type Transport } from './transport.ts'
import { WIRES } from './wire.ts'

/**
 * The way to AWS. SQS and Scheduler go through their SDK clients. The rest go as plain signed HTTP, because every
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
  const endpoint = endpointOf(env, service)
  const send =
    service === 'sqs' || service === 'scheduler' ? sdkTransport(endpoint, service) : httpTransport(endpoint, service)
  return (request) =>
    send(request).catch((error) => {
      if (error.status === undefined) closeIdleSockets(endpoint.agent)
      throw error
    })
}

function httpTransport(endpoint: Endpoint, service: keyof typeof WIRES): Transport {
  const wire = WIRES[service]
  const send = signedHttp(endpoint)
  return async (request) => {
    const response = await send(request, wire.request(request.operation, request.input))
    if (response.status < 300) return wire.output(response)
    const { name = `Http${response.status}`, message = name } = wire.error(response)
    throw new AwsError(request, name, message, response.status)
  }
}
