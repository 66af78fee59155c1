import { once } from 'node:events'
import http from 'node:http'
import { S3Client } from '@aws-sdk/client-s3'
import aws4 from 'aws4'
import { expect, onTestFinished, test } from 'vitest'
import { addressOf, endpointOf } from '../../lib/aws/endpoint.ts'
import { httpTransport } from '../../lib/aws/network.ts'
import { PROTOCOLS } from '../../lib/aws/protocols.ts'
import { localEnvironment } from '../../lib/local/environment.ts'

const Bucket = 'shop-archive'
const REQUESTS = [
  ['PutObject', { Bucket, Key: 'letters/a b/1', Body: '{}' }, '/letters/a%20b/1'],
  ['ListObjectsV2', { Bucket, Prefix: 'letters/' }, '/?list-type=2&prefix=letters%2F'],
]

/** An S3 on loopback, whatever name it is called by. */
async function localS3() {
  const seen = []
  const server = http.createServer((request, response) => {
    seen.push(request)
    request.resume().on('end', () => response.end())
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const host = `s3.localhost:${server.address().port}`
  const agent = new http.Agent({ family: 4, lookup: (_name, _options, done) => done(null, '127.0.0.1', 4) })
  return { seen, host, endpoint: { ...endpointOf(localEnvironment(`http://${host}`), 's3'), agent } }
}

test.each(REQUESTS)('%s names its bucket in the host, and is signed for that host', async (operation, input, path) => {
  const { seen, host, endpoint } = await localS3()
  const send = httpTransport({ ...endpoint, override: undefined }, PROTOCOLS.s3)
  await send({ service: 's3', operation, input, timeoutMs: 5000 })

  const [{ method, url, headers }] = seen
  expect([headers.host, url]).toEqual([`${Bucket}.${host}`, path])
  const { authorization, connection: _, ...signed } = headers
  const received = { service: 's3', region: endpoint.region, method, path: url, headers: signed, body: input.Body }
  expect(authorization).toBe(aws4.sign(received, endpoint.credentials).headers.Authorization)
})

test.each(REQUESTS)('%s names it in the path for an emulator', async (operation, input, path) => {
  const { seen, host, endpoint } = await localS3()
  await httpTransport(endpoint, PROTOCOLS.s3)({ service: 's3', operation, input, timeoutMs: 5000 })
  expect([seen[0].headers.host, seen[0].url]).toEqual([host, `/${Bucket}${path.replace('/?', '?')}`])
})

test.each([
  ['us-east-1', Bucket],
  ['cn-north-1', Bucket],
  ['eusc-de-east-1', Bucket],
  ['eu-west-1', 'archive.example.com'],
])('in %s, an object of %s is where the AWS SDK would look for it', (Region, bucket) => {
  // This only builds the addresses. Nothing is sent to them.
  const { host, path } = addressOf(endpointOf({ AWS_REGION: Region }, 's3'), { bucket, path: '/key' })
  const { url } = new S3Client().config.endpointProvider({ Region, Bucket: bucket })
  expect(`https://${host}${path}`).toBe(`${url.href.replace(/\/$/, '')}/key`)
})
