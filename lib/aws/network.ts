import type { Environment } from '../settings.ts'
import { closeIdleSockets, endpointOf } from './endpoint.ts'
import { httpTransport } from './http-transport.ts'
import { PROTOCOLS } from './protocols.ts'
import { sdkTransport } from './sdk-transport.ts'
import { AwsError, MISSING_CREDENTIALS, type Service, type Transport } from './transport.ts'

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
