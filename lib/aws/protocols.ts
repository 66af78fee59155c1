import type { IncomingHttpHeaders } from 'node:http'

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

/** How one service's operations look over HTTP. */
export interface Protocol {
  request(operation: string, input: object): HttpRequest
  output(response: HttpResponse): unknown
  error(response: HttpResponse): { name?: string; message?: string; details?: object }
}

/** An error from a gateway may be HTML, or empty. */
function fieldsOf(body: string): Record<string, string | undefined> {
  try {
    return Object(JSON.parse(body))
  } catch {
    return {}
  }
}

function jsonError({ headers, body }: HttpResponse) {
  const { __type, message, Message, ...details } = fieldsOf(body)
  const type = String(__type ?? headers['x-amzn-errortype'] ?? '')
  return { name: /(\w+)(?::.*)?$/.exec(type)?.[1], message: message ?? Message, details }
}

function jsonRpc(target: string, version: string): Protocol {
  return {
    request: (operation, input) => ({
      method: 'POST',
      path: '/',
      headers: { 'Content-Type': `application/x-amz-json-${version}`, 'X-Amz-Target': `${target}.${operation}` },
      body: JSON.stringify(input),
    }),
    output: ({ body }) => JSON.parse(body),
    error: jsonError,
  }
}

const s3: Protocol = {
  request: (operation, { Bucket, Key, Body, IfNoneMatch }: Partial<Record<string, string>>) => ({
    method: operation === 'PutObject' ? 'PUT' : 'GET',
    path: `/${Bucket}/${Key?.split('/').map(encodeURIComponent).join('/')}`,
    headers: { 'Content-Type': 'application/json', ...(IfNoneMatch && { 'If-None-Match': IfNoneMatch }) },
    body: Body,
  }),
  output: ({ body }) => ({ Body: body }),
  error: ({ body }) => ({ name: /<Code>(.*?)</.exec(body)?.[1], message: /<Message>(.*?)</.exec(body)?.[1] }),
}

const lambda: Protocol = {
  request: (_invoke, { FunctionName = '', Payload }: Record<string, string | undefined>) => ({
    method: 'POST',
    path: `/2015-03-31/functions/${encodeURIComponent(FunctionName)}/invocations`,
    headers: { 'Content-Type': 'application/json' },
    body: Payload,
  }),
  output: ({ headers, body }) => ({ Payload: body, FunctionError: headers['x-amz-function-error'] }),
  error: jsonError,
}

export const PROTOCOLS = { dynamodb: jsonRpc('DynamoDB_20120810', '1.0'), ssm: jsonRpc('AmazonSSM', '1.1'), s3, lambda }
