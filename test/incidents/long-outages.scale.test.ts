import { expect, test } from 'vitest'
import { HOUR } from '../../lib/settings.ts'
import { ids, outage, refused, timedOut } from './outage.ts'
import { flood } from './rate-limit.ts'

/** 1,000 messages arrive evenly while the dependency is down. Counting goes on until the sweep has cleaned up. */
async function sixHoursOf(fault, options = {}) {
  const local = await outage(fault, options)
  let requests = 0
  local.inject({ kind: 'deny', when: () => void requests++ })
  await local.trickle(ids(1000), `${(6 * HOUR) / 1000}ms`)
  local.fault = undefined
  await local.advance('6m')
  const finished = local.statuses().filter((status) => status === 'done' || status === 'stale').length
  await local.advance('1h')
  const counts = { finished, requests: requests / 1000, calls: local.calls.length / 1000, dead: await local.dead() }
  console.log(counts)
  return counts
}

test('a 6-hour outage of 1,000 messages takes at most 5 calls and 45 requests a message', async () => {
  const { finished, dead, calls, requests } = await sixHoursOf(refused)
  expect([finished, dead]).toEqual([1000, 0])
  expect(calls).toBeLessThanOrEqual(5)
  expect(requests).toBeLessThanOrEqual(45)
})

test('6 hours of timeouts, with 10 versions of each subject, take at most 60 requests a message', async () => {
  const numberOf = ({ id }) => Number(id.slice(1))
  const versioned = { subject: (event) => numberOf(event) % 100, version: numberOf }
  const { finished, dead, requests } = await sixHoursOf(timedOut, versioned)
  expect([finished, dead]).toEqual([1000, 0])
  expect(requests).toBeLessThanOrEqual(60)
})

test('the rate-limit recipe takes 5,000 messages of one customer through in about 20 minutes', async () => {
  const counts = await flood(5000)
  console.log(counts)
  expect(counts.done).toBe(5060)
  expect(counts.refusals).toBeLessThan(50)
  expect(counts.minutes).toBeLessThan(21)
  expect(counts.otherSeconds).toBeLessThan(15)
})
