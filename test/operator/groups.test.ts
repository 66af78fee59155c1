import { consumer, RejectedError } from 'sqs-reprieve'
import { startCloud } from 'sqs-reprieve/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { HOST } from '../../lib/aws/host.ts'
import { groupOf } from '../../lib/store/letter-group.ts'
import { idsUpTo, openShop, schema } from './shop.ts'

const labelOf = (message, more = {}) =>
  groupOf('orders', { class: 'unknown', error: { name: 'Error', message }, ...more }).error

describe('a group', () => {
  test.each([
    ['No such customer Alice', 'No such customer Bob van Dyke-Ünal', 'No such customer *'],
    ['User alice not found', 'User bob not found', 'User * not found'],
    ['Tenant acme is suspended', 'Tenant globex is suspended', 'Tenant * is suspended'],
    ['Cannot reach shop.acme.com', 'Cannot reach eu.globex.net', 'Cannot reach *'],
    ['Cannot load deadbeefcafe', 'Cannot load 0a1b2c3d4e5f', 'Cannot load *'],
    ['Alice has no account', 'Bob has no account', '* has no account'],
    ['No account for 山田', 'No account for 佐藤', 'No account for *'],
    ['No stock (widget)', 'No stock (gadget)', 'No stock *'],
    ['No such product p-17: gone', 'No such product p-18', 'No such product *'],
    ['Unknown user: alice', 'Unknown user: bob smith', 'Unknown user'],
    ['Unknown user: ann_lee', 'Unknown user: BOB_SMITH', 'Unknown user'],
    ['Login failed: ann_lee', 'Login failed: bob_smith', 'Login failed'],
    ['Charge failed: cus_NffrFeUfNV', 'Charge failed: ORDER_17_FAILED', 'Charge failed'],
    ['Failed: card_declined for ann_lee', 'Failed: card_declined for cus_abc', 'Failed: card_declined for *'],
    ['Failed to notify: Alice Smith', 'Failed to notify: Bob van Dyke', 'Failed to notify'],
    ['Job 7 failed: No such customer Alice', 'Job 8 failed: No such customer Bob', 'Job * failed: No such customer *'],
    ['Refused: {"name": "ann lee", "age": 3}', 'Refused: {"city": "old town"}', 'Refused'],
  ])('holds both "%s" and "%s"', (one, other, label) => {
    expect([labelOf(one), labelOf(other)]).toEqual([`Error: ${label}`, `Error: ${label}`])
  })

  test.each([
    ['Customer not found', 'Customer is blocked'],
    ['Order failed', 'Order expired'],
    ['Handler failed: timeout', 'Handler failed: Forbidden'],
    ['Error processing message m-1: connection refused', 'Error processing message m-1: access denied'],
    ['billing: charge: the card has expired', 'billing: charge: the amount is too large'],
    [
      'Invalid `db.save()` invocation:\n\nUnique constraint failed',
      'Invalid `db.save()` invocation:\n\nValue too long',
    ],
    [`${'a long preamble '.repeat(9)}: the key is missing`, `${'a long preamble '.repeat(9)}: the item is too large`],
    ['Payment failed: card_declined', 'Payment failed: insufficient_funds'],
    ['Error from API: CARD_EXPIRED', 'Error from API: NO_FUNDS'],
    ['Error from API: CALL_ISSUER', 'Error from API: PICKUP_CARD'],
    ['Stripe said: lost_card.', 'Stripe said: do_not_honor.'],
    ['card_declined', 'insufficient_funds'],
    ['Bad Request', 'Bad Gateway'],
    ['Request failed with status code 404', 'Request failed with status code 422'],
    ['connect ECONNREFUSED', 'connect ETIMEDOUT'],
    ['在庫がありません', '顧客が見つかりません'],
  ])('keeps "%s" apart from "%s"', (one, other) => {
    expect(labelOf(one)).not.toBe(labelOf(other))
  })

  test('is not named after the subject, or after an address in a path', () => {
    expect(labelOf('Cannot bill acme today', { subject: 'acme' })).toBe('Error: Cannot bill * today')
    expect(labelOf('', { class: 'invalid', paths: ['limits.ann@example.com.max'] })).toBe('limits.*')
    expect(labelOf('', { class: 'invalid', paths: ['items.3.line1'] })).toBe('items.*.line1')
  })
})

test('the largest group leads, however many smaller ones died after it', async () => {
  const shop = await openShop()
  await shop.kill(idsUpTo(30))
  await shop.advance('1m')
  shop.fault = ({ id }) => Object.assign(new RejectedError('Refused'), { code: id })
  await shop.kill(idsUpTo(60, 'code'))

  const { summary, groups, howToGoOn } = await shop.ask({})
  expect(summary).toBe('90 open letters; 30 in orders are rejected (RejectedError: No such product *).')
  expect(groups[0].count).toBe(30)
  expect(await shop.list(howToGoOn[0].send.where)).toHaveLength(30)
  expect((await shop.ask({ action: 'groups', order: 'latest', limit: 61 })).groups.at(-1).count).toBe(30)
})

describe('an outbreak', () => {
  test('has its own start, although an old letter of that cause is open', async () => {
    const shop = await openShop()
    await shop.kill(['old-1'])
    await shop.ask({})
    await shop.skipDays(20)
    await shop.kill(idsUpTo(30))

    const [group] = (await shop.ask({})).groups
    const start = '2027-01-24T12:00:00.000Z'
    expect(group).toMatchObject({ count: 31, firstSeen: start, earliest: '2027-01-04T12:00:00.000Z' })
    expect(group.versions.map(({ firstSeen }) => firstSeen)).toEqual([start])
  })

  test('is blamed on the version that it began in, and not on that of an old letter', async () => {
    let version = ''
    const reject = consumer({ schema, handle: () => Promise.reject(new RejectedError('No')) })
    function handler(event, context) {
      const host = context[HOST]
      return reject(event, {
        ...context,
        [HOST]: { ...host, env: { ...host.env, REPRIEVE_CONSUMER_VERSION: version } },
      })
    }
    const cloud = await startCloud({ consumers: { orders: { handler } } })
    onTestFinished(cloud.stop)
    async function versionsAfter(deployed, letters) {
      version = deployed
      for (const id of idsUpTo(letters, deployed)) await cloud.consumers.orders.send({ id })
      await cloud.advance('2h')
      return (await cloud.operate({})).groups[0].versions.map((seen) => seen.version)
    }

    expect(await versionsAfter('v1', 1)).toEqual(['v1'])
    expect(await versionsAfter('v2', 30)).toEqual(['v2'])
    expect(await versionsAfter('v3', 1)).toEqual(['v2', 'v3'])
  })

  test('is not dated anew by a straggler, or by a replay that fails', async () => {
    const shop = await openShop()
    await shop.kill(idsUpTo(4))
    await shop.advance('5h')
    await shop.kill(['late-1'])
    await shop.advance('5h')
    await shop.ask({ action: 'replay', all: true })
    await shop.settle()

    const [group] = (await shop.ask({})).groups
    expect(group).toMatchObject({ firstSeen: '2027-01-04T12:00:00.000Z', lastSeen: '2027-01-04T22:00:00.000Z' })
    expect(group.earliest).toBeUndefined()
  })
})
