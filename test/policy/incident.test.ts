import fc from 'fast-check'
import { expect, test } from 'vitest'
import { decideInIncident } from '../../lib/policy/decide.ts'
import { giveUpTime, incidentHoldMs, ownTryWaitMs } from '../../lib/policy/incident.ts'
import { rulesOf } from '../../lib/policy/policy.ts'
import { DAY, HOUR, MINUTE, maxReceiveCountFor } from '../../lib/settings.ts'

const hoursOf = (rules) =>
  Object.fromEntries(
    Object.entries(rules).flatMap(([name, { incident }]) => (incident ? [[name, incident.giveUpAfterMs / HOUR]] : [])),
  )

test.each([
  ['by default, three classes wait', [], { transient: 24, unknown: 1, crashed: 1 }],
  ['incident: false leaves none', [{}, false], {}],
  [
    'explicit attempts and discarding are outside',
    [{ unknown: { attempts: 3 }, crashed: { giveUp: 'discard' } }],
    { transient: 24 },
  ],
  [
    'an option replaces only itself',
    [{}, { giveUpAfter: { unknown: '3h' } }],
    { transient: 24, unknown: 3, crashed: 1 },
  ],
  ['long waits lengthen the default', [{ unknown: { wait: ['1h', '4h'] } }], { transient: 24, unknown: 5, crashed: 1 }],
])('%s', (_, options, hours) => {
  expect(hoursOf(rulesOf(...options))).toEqual(hours)
})

test.each([
  [{ afer: 5 }, 'incident has no option "afer". Did you mean "after"?'],
  [{ after: 1 }, 'incident.after is 1. Give a whole number of messages from 2 to 100.'],
  [{ giveUpAfter: '2h' }, 'incident.giveUpAfter must be an object'],
  [{ giveUpAfter: { locked: '2h' } }, 'incident.giveUpAfter has no option "locked"'],
  [{ giveUpAfter: { unknown: '30d' } }, 'incident.giveUpAfter.unknown is "30d". Give from 1m to 14d.'],
])('%j is refused, with the fix', (incident, message) => {
  expect(() => rulesOf({}, incident)).toThrow(message)
})

test('no incident takes a first failure or a handler in doubt, or keeps a message past its time', () => {
  const anyClass = fc.constantFrom('transient', 'unknown', 'crashed')
  const time = fc.integer({ min: 0, max: 2 * DAY })
  const facts = fc.record({
    class: anyClass,
    isOpen: fc.boolean(),
    isWaiting: fc.boolean(),
    streak: fc.constant({ since: 0, classSince: 0 }),
    pauses: fc.constant([]),
    now: time,
  })
  const failed = fc.record({
    failures: fc.integer({ min: 1, max: 4 }),
    mayHaveRun: fc.boolean(),
    random: fc.constant(0),
  })
  const rules = rulesOf()
  const property = fc.property(failed, facts, (failed, facts) => {
    const decision = decideInIncident(rules[facts.class], failed, facts)
    if (failed.mayHaveRun || (failed.failures === 1 && !facts.isWaiting)) expect(decision).toBeUndefined()
    if (decision?.action === 'retry') expect(decision.incident.giveUpAt).toBeGreaterThan(facts.now)
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})

test('a message is given up on after exactly its limit of unpaused time', () => {
  const lengths = fc.array(fc.integer({ min: 1, max: 40 }), { maxLength: 8 })
  const property = fc.property(lengths, fc.nat(60), fc.integer({ min: 1, max: 60 }), (lengths, since, limit) => {
    const edges = lengths.map((_, index) => lengths.slice(0, index + 1).reduce((sum, each) => sum + each))
    const pauses = edges.flatMap((until, index) => (index % 2 === 1 ? { since: edges[index - 1], until } : []))
    const end = giveUpTime({ giveUpAfterMs: limit, longestMs: limit }, { since, classSince: since }, pauses)
    const isRunning = (time) => !pauses.some((pause) => time >= pause.since && time < pause.until)
    const moments = Array.from({ length: end - since }, (_, index) => since + index)
    expect([moments.filter(isRunning).length, isRunning(end - 1)]).toEqual([limit, true])
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test("a class's limit counts from its own first failure, within the longest limit", () => {
  const { incident } = rulesOf().unknown
  expect(giveUpTime(incident, { since: 0, classSince: 3 * HOUR }, [])).toBe(4 * HOUR)
  expect(giveUpTime(incident, { since: 0, classSince: 23.5 * HOUR }, [])).toBe(DAY)
})

test.each([
  [false, [60, 120, 240, 480, 960, 1920, 3840]],
  [true, [2, 4, 8, 16, 32, 60, 60]],
])('the waits for own tries double (amid successes: %s)', (amidSuccesses, minutes) => {
  let age = 0
  for (const expected of minutes) {
    expect(ownTryWaitMs(age, amidSuccesses)).toBe(expected * MINUTE)
    age += expected * MINUTE
  }
})

test.each([3, 30, 900])('the receives of a FIFO message last a day under a timeout of %i s', (timeoutSeconds) => {
  const max = maxReceiveCountFor(6 * timeoutSeconds)
  let heldMs = 0
  for (let receives = 2; receives < max - 2; receives++) heldMs += incidentHoldMs(receives, max)
  expect(heldMs).toBeGreaterThan(DAY)
})
