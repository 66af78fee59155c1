import type { ClientRequest, IncomingHttpHeaders } from 'node:http'
import aws4 from 'aws4'
import type { Endpoint } from './endpoint.ts'
import { AwsError, type AwsRequest } from './transport.ts'

export interface HttpRequest {
  method: string
  path: string
  headers: Record<string, string>
  body?: string
}

export interface HttpResponse {
  status: number
  headers: IncomingHttpHeaders
  body: string
}

/** Sends requests to one service, signed with the credentials that Lambda puts in the environment. */
export function signedHttp({ service, region, url, protocol, agent, credentials }: Endpoint) {
  const { host, hostname, port } = url

  return (call: AwsRequest, { method, path, headers, body }: HttpRequest) =>
    new Promise<HttpResponse>((resolve, reject) => {
      const signed = aws4.sign({ service, region, host, method, path, headers, body }, credentials)
      const request = protocol.request({ agent, hostname, port, method, path: signed.path, headers: signed.headers })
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
