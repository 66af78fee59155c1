import { LockedError } from 'sqs-reprieve'
import { describe, expect, test } from 'vitest'
import { MINUTE } from '../../lib/settings.ts'
import { bug, ids, outage, parked, refused } from './outage.ts'

const locked = () => new LockedError('Under review', { retryAfter: '2h' })
const SIGNED = { by: 'on-call', reason: 'It cannot succeed' }
const isConsumersTableCall =
  ({ settings }) =>
  ({ by, service }) =>
    by === settings.consumer && service === 'dynamodb'

/** One message that waits in each of the three places. */
const WAITING = {
  async parked() {
    const local = await parked(3, refused, { incident: { after: 2 } })
    const [{ id }] = await local.list({ status: 'retrying', subject: 'm2' })
    return { local, id, subject: 'm2' }
  },
  async scheduled(kitOptions, sendOptions) {
    const local = await outage(locked, {}, kitOptions)
    const id = await local.send({ id: 'a' }, sendOptions)
    await local.advance('1s')
    return { local, id, subject: 'a' }
  },
  held: () => WAITING.scheduled({ fifo: true }, { groupId: 'g' }),
}

describe('status', () => {
  test('leads with an incident: since when, its causes, how many wait, and the last canary', async () => {
    const local = await parked(12)
    const since = new Date(local.now() - 50_000).toISOString()
    await local.advance('2m')
    const { summary, incidents, consumers } = await local.status()
    expect(summary).toMatch(/^Incident in \S+ for 2.8m: 12 messages wait, .*ECONNREFUSED.*The last canary failed/)
    expect(incidents).toMatchObject([
      {
        since,
        state: 'waiting',
        waiting: 12,
        causes: [{ class: 'transient', error: 'Error (ECONNREFUSED)', count: 12 }],
        lastCanary: { result: 'failed', error: expect.stringContaining('ECONNREFUSED') },
      },
    ])
    expect(consumers[0].retrying).toBe(12)
    expect(await local.list({ status: 'retrying', group: incidents[0].causes[0].group })).toHaveLength(12)
  })

  test.each([
    ['a long retry', locked, /^1 message has failed, and is being retried/],
    ['a short one', refused, /^1 message has failed, and is being retried/],
  ])('is not all clear during %s', async (_, fault, words) => {
    const local = await outage(fault)
    await local.send({ id: 'a' })
    await local.advance('1s')
    expect(await local.status()).toMatchObject({ allClear: false, summary: expect.stringMatching(words) })
  })

  test.each([
    ['its table is out of reach', (local) => local.inject({ kind: 'deny', when: isConsumersTableCall(local) })],
    ['its process keeps dying', (local) => Object.assign(local, { crashes: true })],
  ])('is not all clear while a consumer records nothing, because %s', async (_, breakIt) => {
    const local = await outage()
    breakIt(local)
    await local.send({ id: 'a' })
    await local.advance('1m')
    const summary = expect.stringMatching(/^1 message is on a work queue/)
    expect(await local.status()).toMatchObject({ allClear: false, summary })
  })

  test('is not all clear while a message that was given up on is still held', async () => {
    const { local, id } = await WAITING.held()
    await local.operate({ action: 'give-up', ids: [id], ...SIGNED })
    expect((await local.status()).allClear).toBe(false)
  })
})

describe.each(['parked', 'scheduled', 'held'])('a message that is %s', (state) => {
  test('is listed, found by each filter, and shown', async () => {
    const { local, id, subject } = await WAITING[state]()
    const shown = await local.operate({ action: 'show', id })
    expect(shown).toMatchObject({ status: 'retrying', subject, retry: { state } })
    expect(Date.parse(shown.dueAt) - local.now()).toBeGreaterThan(50 * MINUTE)
    expect(shown.body).toBe(state === 'held' ? '' : `{"id":"${subject}"}`)
    expect(Boolean(shown.bodyUnavailable)).toBe(state === 'held')

    const where = { status: 'retrying', subject, class: shown.class, group: shown.group, since: '1h', text: id }
    expect(await local.list(where)).toMatchObject([{ id, dueAt: shown.dueAt }])
    expect(await local.list({ ...where, until: '2m' })).toEqual([])
    expect(await local.list({})).toEqual([])
  })

  test('can be given up, fixed and replayed', async () => {
    const { local, id, subject } = await WAITING[state]()
    const run = await local.operate({ action: 'give-up', ids: [id], ...SIGNED })
    expect(run).toMatchObject({ state: 'finished', taken: 1 })
    expect(run.held?.count).toBe(state === 'held' ? 1 : undefined)
    if (state === 'held') await local.advance('2h')
    const letter = await local.operate({ action: 'show', id })
    expect(letter).toMatchObject({ status: 'open', cause: { why: 'given-up' }, body: `{"id":"${subject}"}` })
    expect(letter.history).toMatchObject([{ event: 'died', ...SIGNED }])

    local.fault = undefined
    await local.operate({ action: 'replay', ids: [id], body: '{"id":"fixed"}' })
    await local.settle()
    expect(local.done).toContain('fixed')
    expect(local.done).not.toContain(subject)
  })

  test('can be discarded, and restored', async () => {
    const { local, id, subject } = await WAITING[state]()
    expect(await local.operate({ action: 'discard', ids: [id], ...SIGNED })).toMatchObject({ taken: 1 })
    local.fault = undefined
    await local.settle()
    expect(local.done).not.toContain(subject)
    expect(local.depths().deadLetterQueue).toBe(0)
    const { status, history } = await local.operate({ action: 'show', id })
    expect([status, history.at(-1)]).toMatchObject(['discarded', { event: 'discarded', ...SIGNED }])
    expect(await local.operate({ action: 'restore', ids: [id] })).toMatchObject({ taken: 1 })
  })
})

describe('retry', () => {
  test.each(['parked', 'scheduled'])('runs a message that is %s now, and once', async (state) => {
    const { local, id, subject } = await WAITING[state]()
    local.fault = undefined
    expect(await local.operate({ action: 'retry', ids: [id] })).toMatchObject({ action: 'retry', taken: 1 })
    await local.advance('1s')
    expect(local.done).toEqual([subject])
    expect(local.schedules().filter(({ at }) => at > local.now() + 5 * MINUTE)).toEqual([])
    expect(await local.operate({ action: 'show', id })).toMatchObject({ status: 'resolved' })
  })

  test('says when a held message will run', async () => {
    const { local, id } = await WAITING.held()
    const { dueAt } = await local.operate({ action: 'show', id })
    const run = await local.operate({ action: 'retry', ids: [id] })
    expect(run.held).toEqual({ count: 1, until: dueAt })
    expect(run.summary).toContain(dueAt)
  })

  test('of all tries each once, though they fail again and are parked again', async () => {
    const local = await parked(120, bug, { ledger: 'none' })
    const before = local.calls.length
    expect(await local.operate({ action: 'retry', all: true })).toMatchObject({ state: 'finished', taken: 120 })
    await local.advance('1s')
    expect(local.handled().slice(before).sort()).toEqual(ids(120).sort())
    expect(await local.list({ status: 'retrying' })).toHaveLength(120)
  })

  test('leaves a letter, and says why', async () => {
    const local = await outage(bug)
    const id = await local.run({ id: 'a' })
    const run = await local.operate({ action: 'retry', ids: [id] })
    expect(run).toMatchObject({ taken: 0, leftLetters: [{ id, outcome: 'wrong-status' }] })
  })
})

test('a give-up that is cancelled after a fault counts the letters that it had made', async () => {
  const { local, id } = await WAITING.scheduled()
  let hasActed = false
  const isSaveAfterActing = ({ operation, input }) => {
    hasActed ||= operation === 'DeleteSchedule'
    return hasActed && input.Item?.pk.S === ':run#run'
  }
  const heal = local.inject({ kind: 'deny', when: isSaveAfterActing })
  await local.operate({ action: 'give-up', ids: [id], runId: 'run' }).catch(() => undefined)
  await local.advance('2m')
  heal()
  expect(await local.operate({ action: 'cancel', runId: 'run' })).toMatchObject({ state: 'cancelled', taken: 1 })
})

describe('discard', () => {
  test.each([{ all: true }, { where: { status: 'any' } }, { where: { class: 'transient' } }])(
    'of %j leaves what is being retried',
    async (selection) => {
      const local = await parked()
      expect(await local.operate({ action: 'discard', ...selection, ...SIGNED })).toMatchObject({ taken: 0 })
    },
  )

  test('by the status retrying ends the incident', async () => {
    const local = await parked()
    expect(await local.operate({ action: 'discard', where: { status: 'retrying' }, ...SIGNED })).toMatchObject({
      taken: 12,
    })
    await local.settle()
    expect(await local.status()).toMatchObject({ incidents: [], consumers: [{ letters: { discarded: 12 } }] })
  })

  test('takes a letter and a retrying message in one request', async () => {
    const local = await outage(({ id }) => (id === 'dead' ? bug() : locked()))
    const both = [await local.send({ id: 'dead' }), await local.send({ id: 'waiting' })]
    await local.advance('1m')
    expect(await local.operate({ action: 'discard', ids: both, ...SIGNED })).toMatchObject({ taken: 2 })
    expect(await local.list({ status: 'discarded' })).toHaveLength(2)
  })
})
