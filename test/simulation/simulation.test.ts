import { afterAll, expect, test } from 'vitest'
import { MUTATIONS } from './mutations.ts'
import { play } from './play.ts'
import { failureLines, summaryLines } from './report.ts'
import { stopDatabase } from './world/database.ts'

afterAll(stopDatabase)

test.each([1, 3, 4, 5, 6])('every promise holds in the history of seed %i', async (seed) => {
  const outcome = await play(seed)
  expect(failureLines(outcome)).toEqual([])
  expect(outcome.messages).toBeGreaterThanOrEqual(10)
})

test.each([15, 23])('every promise holds for the watched queue of seed %i', async (seed) => {
  const outcome = await play(seed)
  expect(failureLines(outcome)).toEqual([])
  expect(outcome.played.watched).toBe(1)
})

test.each([3, 8, 15])('seed %i plays the same way twice', async (seed) => {
  const traces = [[], []]
  for (const trace of traces) await play(seed, (line) => trace.push(line))
  expect(traces[0].some((line) => line.includes('FAULT'))).toBe(true)
  expect(traces[1].join('\n')).toBe(traces[0].join('\n'))
})

test('a finding is counted in the last line, and comes with the command that repeats it', () => {
  const findings = [{ kind: 'lost', detail: 'It is gone.' }]
  const outcome = {
    seed: 7,
    messages: 12,
    faults: { hang: 2, throttle: 3 },
    played: {},
    excused: { repeated_in_gap: 1 },
    findings,
  }
  const [apart, last] = summaryLines([outcome]).slice(-2)
  expect(apart).toContain('repeated_in_gap=1')
  expect(last).toBe('seeds=1 messages=12 faults=5 lost=1 repeated=0 healthy_dead=0 stale_applied=0 stuck=0')
  expect(failureLines(outcome).at(-1)).toContain('npm run simulate -- --seeds 1 --from 7')
})

test('each of the thirteen rules has a mutation', () => {
  const rules = Array.from({ length: 13 }, (_, index) => `rule ${index + 1}`)
  expect(MUTATIONS.map(({ breaks }) => breaks)).toEqual(expect.arrayContaining(rules))
})
