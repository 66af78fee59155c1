import { gzipSync } from 'node:zlib'
import { LockedError, RejectedError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { adam, ERASE, eve, open, tracesIn } from './person.ts'

describe('a message that has failed since the dry run', () => {
  async function confirmedErasure(where: object = ERASE.where) {
    const shop = await open({ fifo: true, whenDead: 'block' })
    shop.fault = ({ id }) => id.startsWith('dead') && new RejectedError('No')
    await shop.kill([eve('dead'), eve('shown')], { groupId: 'g' })
    const { asOf } = await shop.ask({ ...ERASE, where, dryRun: true })
    await shop.advance('5s')
    return { shop, request: { ...ERASE, where, asOf } }
  }

  test.each([ERASE.where, { contains: 'eve@example.com' }])('is not unblocked by an erasure of %j', async (where) => {
    const { shop, request } = await confirmedErasure(where)
    await shop.kill([eve('late')], { groupId: 'g' })
    await expect(shop.ask(request)).rejects.toThrow(/^1 more message came .* blocked/)
    expect(await shop.ask({ ...request, dryRun: true })).toMatchObject({ count: 2, newer: 1 })

    const { asOf } = await shop.ask({ ...ERASE, where, dryRun: true })
    expect(await shop.ask({ ...request, asOf })).toMatchObject({ count: 3 })
    await shop.settle()
    expect(shop.done()).toEqual([])
  })

  test('is not unblocked by a later page', async () => {
    const { shop, request } = await confirmedErasure()
    const { next } = await shop.ask({ ...request, limit: 1 })
    await shop.kill([eve('late')], { groupId: 'g' })
    await expect(shop.ask({ ...request, next })).rejects.toThrow('dry run')
    await shop.settle()
    expect(shop.done()).toEqual([])
  })

  test('stops the erasure if it is being retried', async () => {
    const { shop, request } = await confirmedErasure()
    shop.fault = () => new LockedError('Locked')
    await shop.orders.send(eve('late'), { groupId: 'other' })
    await shop.advance('5s')
    await expect(shop.ask(request)).rejects.toThrow('being retried')
  })

  test("is reported as left out if it is a letter, and stops nothing if it is someone else's", async () => {
    const { shop, request } = await confirmedErasure({ contains: 'eve@example.com' })
    await shop.kill([adam('kept')], { groupId: 'g' })
    await shop.kill([eve('dead-later')], { groupId: 'other' })
    expect(await shop.ask(request)).toMatchObject({ count: 2, newer: 1, summary: expect.stringContaining('left out') })
  })
})

describe("someone else's run", () => {
  async function runAfterErasing(subject: string, other: string, reason: string) {
    const shop = await open()
    await shop.kill([subject, other].map((customer, index) => ({ id: `o-${index}`, customer })))
    const { runId } = await shop.ask({ action: 'discard', where: { subject: other }, reason })
    const { mentions } = await shop.ask({ ...ERASE, where: { subject } })
    return { mentions, run: await shop.ask({ action: 'progress', runId }) }
  }

  test.each([
    ['ann@example.com', 'jo.ann@example.com', 'Asked by jo.ann@example.com'],
    ['ann@example.com', 'ann@example.com.au', 'Asked by ann@example.com.au'],
    ['cust-1', 'cust-1-b', 'Asked by cust-1-b'],
    ['7', 'tenant/7', 'Approved'],
    ['2', 'bob', 'Deploy 4.2 fixes it'],
  ])('is left alone by an erasure of %s, if it was for %s', async (subject, other, reason) => {
    const { mentions, run } = await runAfterErasing(subject, other, reason)
    expect([mentions, run.selection, run.reason]).toEqual([0, expect.stringContaining(other), reason])
  })

  test.each(['Asked by cust-1.', 'cust-1 - again', '(cust-1)'])(
    'loses the reason "%s", and is counted',
    async (reason) => {
      const { mentions, run } = await runAfterErasing('cust-1', 'bob', reason)
      expect([mentions, run.reason]).toEqual([1, undefined])
    },
  )
})

describe('an erasure by content', () => {
  const payload = Buffer.from(
    JSON.stringify({ email: 'eve@example.com', note: 'Où est ma commande ??? >>> ~~~ Vite !' }),
  )
  const inLines = (bytes: Buffer) => bytes.toString('base64').replace(/.{60}/g, '$&\r\n')

  async function erasing(bodies: unknown[]) {
    const shop = await open()
    await shop.kill(bodies)
    const { count, unread } = await shop.ask({ ...ERASE, where: { contains: 'eve@example.com' } })
    return { count, unread }
  }

  test.each([
    ['base64 in lines', inLines(payload)],
    ['base64url', payload.toString('base64url')],
    ['percent-encoding', 'discount=5%&email=eve%40example.com'],
  ])('sees through %s, in a body or a field', async (_, encoded) => {
    expect(await erasing([encoded, { data: encoded }])).toEqual({ count: 2 })
  })

  test('counts compressed bytes in those forms as unread', async () => {
    const forms = [inLines(gzipSync(payload)), gzipSync(payload).toString('base64url')]
    expect(await erasing([...forms, ...forms.map((data) => ({ data }))])).toEqual({ count: 0, unread: 4 })
  })

  test('does not take ids and words for bytes', async () => {
    const id = '0b9c2f6e-51d4-4a7b-9c3e-7f2a8d1e6b40'
    expect(await erasing([id, { id }, 'order_created-for-a-customer', 'one\ntwo\n'.repeat(20)])).toEqual({ count: 0 })
  })
})

test('a blocked message is found by the subject that a fix gave it, and never runs', async () => {
  const shop = await open({ fifo: true, whenDead: 'block' })
  shop.fault = ({ id }) => id === 'dead' && new RejectedError('No')
  await shop.kill([eve('dead'), { id: 'blocked', customer: 'typo' }], { groupId: 'g' })
  const patch = [{ op: 'replace', path: '/customer', value: 'customer-7' }]
  await shop.ask({ action: 'replay', where: { status: 'blocked' }, patch })

  expect(await shop.ask(ERASE)).toMatchObject({ count: 2 })
  await shop.advance('2h')
  expect([shop.done(), await tracesIn(shop)]).toEqual([[], []])
})
