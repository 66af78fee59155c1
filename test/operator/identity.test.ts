import { LambdaClient } from '@aws-sdk/client-lambda'
import { describe, expect, test } from 'vitest'
import { BINDING_HEADER, bindingOf, IDENTITY_QUERY } from '../../lib/aws/sts.ts'
import { invoker, proofFor } from '../../lib/cli/aws/clients.ts'
import { openShop } from './shop.ts'

const ANN = 'arn:aws:iam::123456789012:user/ann'
const credentials = { accessKeyId: 'ann', secretAccessKey: 'local', sessionToken: 'a/session+token==' }
const signer = (more = {}) => ({ region: 'us-east-1', credentials, now: Date.now(), ...more })
const discard = (id) => ({ action: 'discard', ids: [id], by: 'bob', reason: 'test data' })
const auditOf = (shop) =>
  shop
    .logs()
    .map(({ line }) => line)
    .filter(({ message }) => message === 'Operator request')

async function withLetter() {
  const shop = await openShop()
  const [id] = await shop.kill([{ id: 'o-1', email: 'eve@example.com' }])
  const signed = (request, more?) => ({ ...request, proof: proofFor(shop.replayFunction, request, signer(more)) })
  return { shop, id, signed }
}

test("the command's requests carry a proof, and the history has the principal that STS gave", async () => {
  const { shop, id } = await withLetter()
  const send = invoker({ endpoint: shop.endpoint, region: 'us-east-1', credentials }, shop.replayFunction)

  expect(await send(discard(id))).toMatchObject({ by: 'bob', principal: ANN, verified: true })
  await shop.operate({ action: 'restore', ids: [id], by: 'ann' })

  const [died, discarded, restored] = (await shop.show(id)).history
  expect(died).not.toHaveProperty('verified')
  expect(discarded).toMatchObject({ by: 'bob', principal: ANN, verified: true })
  expect(restored).toMatchObject({ by: 'ann', verified: false })
  expect(restored).not.toHaveProperty('principal')
})

test("a proof has the signature that the AWS SDK's own signer gives", async () => {
  const now = Date.UTC(2027, 0, 4, 12)
  const proof = proofFor('replay', { action: 'show' }, signer({ now }))
  const { 'X-Amz-Expires': expires, ...query } = IDENTITY_QUERY
  const hostname = 'sts.us-east-1.amazonaws.com'
  const headers = { host: hostname, [BINDING_HEADER]: bindingOf('replay', { action: 'show' }, proof.nonce) }

  const sdk = await new LambdaClient({ region: 'us-east-1', credentials }).config.signer()
  const request = { method: 'GET', protocol: 'https:', hostname, path: '/', query, headers }
  const presigned = await sdk.presign(request, {
    signingService: 'sts',
    signingDate: new Date(now),
    expiresIn: Number(expires),
  })
  expect(proof.signature).toBe(presigned.query['X-Amz-Signature'])
})

describe('a proof is refused, and nothing is done, if it', () => {
  test.each([
    [
      'is signed with another secret',
      ({ signed, id }) => signed(discard(id), { credentials: { ...credentials, secretAccessKey: 'guess' } }),
    ],
    [
      'names someone else',
      ({ signed, id }) => {
        const { proof } = signed(discard(id))
        return { ...discard(id), proof: { ...proof, credential: proof.credential.replace('ann', 'root') } }
      },
    ],
    ['is 16 minutes old', ({ signed, id }) => signed(discard(id), { now: Date.now() - 16 * 60_000 })],
    [
      'was made for another request',
      ({ signed, id }) => ({ ...signed({ action: 'show', id }), id: undefined, ...discard(id) }),
    ],
    [
      'was made for another function',
      ({ id }) => ({ ...discard(id), proof: proofFor('other', discard(id), signer()) }),
    ],
  ])('%s', async (_, requestOf) => {
    const scene = await withLetter()
    await expect(scene.shop.operate(requestOf(scene))).rejects.toMatchObject({ name: 'BadProof' })
    expect((await scene.shop.show(scene.id)).status).toBe('open')
    expect(auditOf(scene.shop)).toMatchObject([{ level: 'WARN', refused: 'BadProof', principal: 'unverified' }])
  })

  test('has been used before, even under a new nonce', async () => {
    const { shop, id, signed } = await withLetter()
    const request = signed(discard(id))
    await shop.operate(request)
    await shop.operate({ action: 'restore', ids: [id] })

    await expect(shop.operate(request)).rejects.toThrow('used already')
    await expect(shop.operate({ ...request, proof: { ...request.proof, nonce: 'new' } })).rejects.toThrow(
      'STS does not',
    )
    expect((await shop.show(id)).status).toBe('open')
  })
})

test('a request cannot name its own principal, nor where the proof is checked', async () => {
  const { shop, id, signed } = await withLetter()
  const { proof } = signed(discard(id))
  await expect(shop.operate({ ...discard(id), principal: ANN })).rejects.toThrow('has no field "principal"')
  await expect(shop.operate({ ...discard(id), proof: { ...proof, url: shop.endpoint } })).rejects.toThrow(
    'no field "url"',
  )
})

test('while STS is down a request goes ahead, and is marked unverified', async () => {
  const { shop, id, signed } = await withLetter()
  shop.inject({ kind: 'throttle', when: ({ service }) => service === 'sts' })
  expect(await shop.operate(signed(discard(id)))).toMatchObject({ taken: 1, verified: false })
  expect(auditOf(shop)).toMatchObject([{ level: 'WARN', principal: 'unverified', proofUnchecked: 'Throttling' }])
})

test.each([-16, 16])('a proof dated %i minutes from now is refused without asking STS', async (minutes) => {
  const { shop, id, signed } = await withLetter()
  shop.inject({ kind: 'throttle', when: ({ service }) => service === 'sts' })
  const request = signed(discard(id), { now: Date.now() + minutes * 60_000 })
  await expect(shop.operate(request)).rejects.toMatchObject({
    name: 'BadProof',
    message: expect.stringContaining('your clock'),
  })
  expect((await shop.show(id)).status).toBe('open')
})

test('each request that reads bodies or changes anything writes one line, with no payload and no secret', async () => {
  const { shop, id, signed } = await withLetter()
  const requests = [
    { action: 'list' },
    { action: 'show', id },
    { action: 'export', where: { subject: 'o-1', consumer: 'orders' } },
    { action: 'replay', ids: [id], body: '{"id":"eve@example.com"}', dryRun: true },
    { ...discard(id), reason: 'eve@example.com asked' },
  ].map((request) => signed(request))
  for (const request of requests) await shop.operate(request)

  expect(auditOf(shop)).toMatchObject([
    { principal: ANN, action: 'show', ids: [id] },
    { principal: ANN, action: 'export', consumer: 'orders', filters: ['consumer', 'subject'] },
    { principal: ANN, action: 'replay', dryRun: true },
    { principal: ANN, action: 'discard', ids: [id] },
  ])
  expect(JSON.stringify(auditOf(shop))).not.toMatch(/eve@|o-1/)
  const kept = JSON.stringify(shop.logs()) + (await shop.everythingStored())
  for (const { proof } of requests) expect(kept).not.toContain(proof.signature)
  expect(kept).not.toContain(credentials.sessionToken)
})
