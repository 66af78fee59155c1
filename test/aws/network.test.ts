import { once } from 'node:events'
import http from 'node:http'
import { partition } from '@aws-sdk/core/client'
import { describe, expect, onTestFinished, test } from 'vitest'
import { endpointOf } from '../../lib/aws/endpoint.ts'
import { HOST, hostOf } from '../../lib/aws/host.ts'
import { network } from '../../lib/aws/network.ts'
import { AwsError } from '../../lib/aws/transport.ts'
import { localEnvironment } from '../../lib/local/environment.ts'

const REQUESTS = [
  ['dynamodb', 'GetItem', {}],
  ['s3', 'GetObject', { Bucket: 'b', Key: 'k' }],
  ['lambda', 'Invoke', { FunctionName: 'f', Payload: '{}' }],
  ['ssm', 'GetParametersByPath', {}],
  ['sqs', 'GetQueueAttributes', { QueueUrl: 'http://127.0.0.1:1/123456789012/q' }],
  ['scheduler', 'CreateSchedule', { Name: 'n' }],
].map(([service, operation, input]) => ({ service, operation, input, timeoutMs: 5000 }))

async function serving(respond) {
  const seen = []
  const server = http.createServer((request, response) => {
    seen.push(request)
    request.resume().on('end', () => respond(response))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { seen, env: localEnvironment(`http://127.0.0.1:${server.address().port}`) }
}

const JSON_TYPE = { 'content-type': 'application/json' }

describe.each(REQUESTS)('$service', (request) => {
  async function failureFrom(respond, timeoutMs = request.timeoutMs) {
    const { env, seen } = await serving(respond)
    const error = await network(env)({ ...request, timeoutMs }).catch((error) => error)
    expect(error).toBeInstanceOf(AwsError)
    expect(seen.length).toBeLessThanOrEqual(1)
    return error
  }

  test('is signed for its service and region, with the session token', async () => {
    const { env, seen } = await serving((response) => response.end('{}'))
    await network({ ...env, AWS_REGION: 'eu-west-1', AWS_SESSION_TOKEN: 'token' })(request)
    expect(seen[0].headers.authorization).toContain(`/eu-west-1/${request.service}/aws4_request`)
    expect(seen[0].headers['x-amz-security-token']).toBe('token')
  })

  test("prefers its service's own endpoint", async () => {
    const { env, seen } = await serving((response) => response.end('{}'))
    const own = { [`AWS_ENDPOINT_URL_${request.service.toUpperCase()}`]: env.AWS_ENDPOINT_URL }
    await network({ ...env, ...own, AWS_ENDPOINT_URL: 'http://127.0.0.1:1' })(request)
    expect(seen).toHaveLength(1)
  })

  test('times out when no answer comes', async () => {
    expect(await failureFrom(() => {}, 50)).toMatchObject({ name: 'TimeoutError', retryable: true })
  })

  test('times out when an answer stops halfway', async () => {
    const stall = (response) => response.writeHead(200, { 'content-length': 99 }).write('{')
    expect(await failureFrom(stall, 50)).toMatchObject({ name: 'TimeoutError', retryable: true })
  })

  test('takes a dropped connection for a retryable error', async () => {
    expect(await failureFrom((response) => response.destroy())).toMatchObject({ name: 'ECONNRESET', retryable: true })
  })

  test('takes an answer that is cut off for a retryable error', async () => {
    const cut = (response) => response.writeHead(200, { 'content-length': 99 }).write('{', () => response.destroy())
    expect(await failureFrom(cut)).toMatchObject({ retryable: true })
  })

  test("takes a gateway's HTML error page for a retryable error", async () => {
    const page = (response) => response.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad gateway</h1>')
    expect(await failureFrom(page)).toMatchObject({ status: 502, retryable: true })
  })

  test('takes a 503 with an empty JSON body for a retryable error', async () => {
    expect(await failureFrom((response) => response.writeHead(503, JSON_TYPE).end())).toMatchObject({ status: 503 })
  })
})

test.each([
  [{}, '{"__type":"com.amazonaws.dynamodb.v20120810#ResourceNotFoundException","message":"gone"}'],
  [{ 'x-amzn-errortype': 'ResourceNotFoundException:http://internal.example/coral/' }, '{"Message":"gone"}'],
])('an error is named without its namespace: %j %s', async (headers, body) => {
  const { env } = await serving((response) => response.writeHead(400, { ...JSON_TYPE, ...headers }).end(body))
  const expected = { name: 'ResourceNotFoundException', message: 'dynamodb GetItem: gone', retryable: false }
  await expect(network(env)(REQUESTS[0])).rejects.toMatchObject(expected)
})

test('invocations with one environment share a connection', async () => {
  const { env, seen } = await serving((response) => response.end('{}'))
  for (const _ of 'ab') await hostOf({ [HOST]: { env } }).send(REQUESTS[0])
  expect(seen[1].socket).toBe(seen[0].socket)
})

test.each(REQUESTS)('$service: when every pooled socket is dead, the second try uses a new one', async (request) => {
  const dead = new Set()
  const waiting = []
  const { env, seen } = await serving((response) => {
    if (dead.has(response.socket)) return response.socket.resetAndDestroy()
    // The first ten are answered together, so that each has a socket of its own.
    if (waiting.push(response) >= 10) for (const each of waiting) each.writableEnded || each.end('{}')
  })
  const send = network(env)
  await Promise.all(Array.from({ length: 10 }, () => send(request)))
  for (const { socket } of seen) dead.add(socket)

  await expect(send(request)).rejects.toMatchObject({ name: 'ECONNRESET' })
  await expect(send(request)).resolves.toBeDefined()
  expect(dead.size).toBe(10)
})

test.each([
  'us-east-1',
  'us-gov-west-1',
  'cn-north-1',
  'eusc-de-east-1',
  'us-iso-east-1',
  'us-isob-east-1',
  'us-isof-south-1',
  'eu-isoe-west-1',
])("in %s, a service's address is the one that the AWS SDK would use", (region) => {
  // This only builds the address. Nothing is sent to it.
  const { url } = endpointOf({ AWS_REGION: region }, 'dynamodb')
  expect(url.href).toBe(`https://dynamodb.${region}.${partition(region).dnsSuffix}/`)
})
