import type { ClientRequest } from 'node:http'
import aws4 from 'aws4'
import { addressOf, type Endpoint } from './endpoint.ts'
import type { HttpRequest, HttpResponse, Protocol } from './protocols.ts'
import { AwsError, type AwsRequest, type Transport } from './transport.ts'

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
