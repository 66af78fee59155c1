import { expect, test } from 'vitest'
import { withBackEnd } from './rig/back-end.ts'
import { allFailing, oneDuplicate, onePoisoned } from './rig/loads.ts'
import { jsonOf, tableOf } from './rig/report.ts'
import { deliver, interleave, ROUTING_SIDES, SIDES } from './rig/turns.ts'

test.each(Object.values(ROUTING_SIDES))('$code does the job under every load', (side) =>
  withBackEnd(async ({ deploy }) => {
    const deployed = deploy(side)
    const first = onePoisoned()
    expect(await deliver(deployed, first)).toMatchObject({ handled: 9 })
    expect(await deliver(deployed, oneDuplicate(first))).toMatchObject({ handled: 9 })
    expect(await deliver(deployed, allFailing())).toMatchObject({ handled: 0 })
  }),
)

test('a side that does less than the others is not timed', () =>
  withBackEnd(async ({ deploy }) => {
    const bare = deploy(SIDES.bare)
    const first = oneDuplicate()
    await deliver(bare, first)
    await expect(deliver(bare, oneDuplicate(first))).rejects.toThrow('bare did not do the job')
    await expect(deliver(bare, allFailing())).rejects.toThrow('without a wait')
  }))

test('a side does the job over TLS', () =>
  withBackEnd(
    async ({ deploy }) => expect(await deliver(deploy(SIDES.reprieve), onePoisoned())).toMatchObject({ handled: 9 }),
    { tls: true },
  ))

test('each round starts with another side', async () => {
  const order = []
  await interleave({ a: 'a', b: 'b', c: 'c' }, 3, async (side) => order.push(side))
  expect(order.join('')).toBe('abcbcacab')
})

test("a ratio is the peer's median over ours, and a near miss is a miss", () => {
  const samples = { reprieve: [900, 100, 1, 100, 200], peer: [199.9] }
  const rows = [{ name: 'coldStart', label: 'Cold', samples, target: { ratio: 2 } }]
  expect(jsonOf(rows)).toMatchObject({ ratios: { coldStart: 1.999 }, misses: ['coldStart'] })
  expect(tableOf({ reprieve: 'Ours', peer: 'Theirs' }, rows)).toContain(
    '| 100 (100–200) | 200 | 1.99x | 2x: **missed** |',
  )
})

test('a row that meets its target beside Powertools can still miss the one beside the tuned side', () => {
  const samples = { reprieve: [1], peer: [3], tuned: [1.9] }
  const rows = [{ name: 'cpu', label: 'CPU', samples, target: { ratio: 3, toTuned: 2 } }]
  expect(jsonOf(rows).misses).toEqual(['cpu'])
  expect(tableOf({ reprieve: 'Ours' }, rows)).toContain('3x: met; 2x to tuned: **missed**')
})
