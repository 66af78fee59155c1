import { expect, test } from 'vitest'
import { flood } from './rate-limit.ts'

test('the rate-limit recipe keeps one customer to its rate, and delays no other', async () => {
  const { done, refusals, minutes, otherSeconds } = await flood(100)
  expect(done).toBe(160)
  expect(refusals).toBeLessThan(10)
  expect(minutes).toBeLessThan(0.6)
  expect(otherSeconds).toBeLessThan(10)
})
