// Today's code carries on from what each release stored. record.ts wrote the fixtures: that of 0.1.0 at commit 3b94cc4,
// and that of 0.2.0 at commit 2a745d8.
import pg from 'pg'
import { INBOX_SCHEMA } from 'sqs-reprieve/postgres'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { pgliteDatabase } from '../../functions/product-listing/local-database.ts'
import { startCloudAndWorld } from '../../lib/local/cloud.ts'
import first from './0.1.0/stored.json' with { type: 'json' }
import second from './0.2.0/stored.json' with { type: 'json' }
import { everythingIn, restore, restoreInbox } from './account.ts'
import { event, inEventBridge, shop } from './shop.ts'

const database = await pgliteDatabase()
const pool = new pg.Pool({ connectionString: database.url, max: 1 })
afterAll(() => pool.end().then(database.stop))

const ATTRIBUTES = {
  tenant: { DataType: 'String', StringValue: 'acme' },
  signature: { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255, 7) },
}

describe.each([
  { release: '0.1.0', stored: first, blocksGroups: false, hasOldInbox: true },
  { release: '0.2.0', stored: second, blocksGroups: true, hasOldInbox: false },
])('from $release', ({ stored, blocksGroups, hasOldInbox }) => {
  const { ids } = stored

  /** The account as the release left it, with today's functions and a handler that has been mended. */
  async function upgraded() {
    await restoreInbox(pool, stored.inbox)
    const { consumers, handled } = shop(pool, { isBroken: false })
    const { cloud, world } = await startCloudAndWorld({ consumers, startAt: stored.now })
    onTestFinished(cloud.stop)
    await restore({ cloud, world }, stored)
    return {
      cloud,
      ...cloud.consumers,
      everythingStored: () => everythingIn({ cloud, world }),
      runsOf: (id) => handled.filter((run) => run.id === id),
      show: (name) => cloud.operate({ action: 'show', id: ids[name] }),
      async replay(name, fields) {
        await cloud.operate({ action: 'replay', ids: [ids[name]], ...fields })
        await cloud.settle()
      },
    }
  }

  describe('letters', () => {
    test('each opens with its body, attributes, cause, fix and history', async () => {
      const { show } = await upgraded()
      expect(await show('open')).toMatchObject({
        status: 'open',
        body: JSON.stringify(event('open', { fails: 'rejected' })),
        attributes: { tenant: { StringValue: 'acme' }, signature: { BinaryValue: 'AP8H' } },
        cause: { class: 'rejected', error: { name: 'RejectedError', message: 'No such customer' } },
        attempts: [{ attempt: 1, class: 'rejected' }],
      })
      expect(await show('discarded')).toMatchObject({
        status: 'discarded',
        history: [{ event: 'died' }, { event: 'discarded', by: 'on-call', reason: 'A test order' }],
      })
      expect(await show('edited')).toMatchObject({
        status: 'open',
        body: expect.stringContaining('"version":"one"'),
        editedBody: expect.stringContaining('"version":1'),
        history: [{ event: 'died', class: 'invalid' }, { event: 'replayed', fix: 'patch' }, { event: 'died' }],
      })
      expect((await show('resolved')).status).toBe('resolved')
    })

    test('one that was still in the DLQ is collected under its own id, with its cause', async () => {
      const { show } = await upgraded()
      expect(await show('uncollected')).toMatchObject({
        status: 'open',
        cause: { class: 'rejected', why: 'permanent' },
      })
    })

    test('they are found by group, subject and text', async () => {
      const { cloud, show } = await upgraded()
      const found = async (where) => (await cloud.operate({ action: 'list', where })).letters.map(({ id }) => id)
      expect(await found({ group: (await show('halfway')).group })).toEqual([ids.halfway])
      expect(await found({ subject: 'about-fifo' })).toEqual([ids.fifo])
      expect(await found({ text: 'not a function' })).toEqual([ids.halfway])
    })

    test('erasing them leaves no body, subject, error or reason, in letters, groups or runs', async () => {
      const { cloud, everythingStored } = await upgraded()
      const personal = /letters\/|about-(open|edited|discarded|resolved)|No such customer|A test order/
      const traces = async () =>
        (await everythingStored()).filter((line) => personal.test(line) && !/#(subject|key)#/.test(line))
      expect((await traces()).length).toBeGreaterThan(10)

      await cloud.settle()
      await cloud.operate({ action: 'erase', where: { since: '2000-01-01' }, reason: 'Request 41' })
      expect(await traces()).toEqual([])
    })

    test('replaying and restoring them all runs each once, and leaves the counts right', async () => {
      const { cloud, runsOf, replay } = await upgraded()
      if (hasOldInbox) await pool.query(INBOX_SCHEMA)
      await cloud.settle()
      await cloud.operate({ action: 'restore', ids: [ids.discarded] })
      await replay('enveloped', { patch: [{ op: 'replace', path: '/version', value: 1 }] })
      const { leftLetters } = await cloud.operate({ action: 'replay', all: true })
      expect(leftLetters).toMatchObject(Array(2).fill({ consumer: 'emails', outcome: 'needs-force' }))
      await cloud.operate({ action: 'replay', ids: leftLetters.map(({ id }) => id) })
      await cloud.settle()

      const letters = Object.keys(ids).filter((name) => name !== 'scheduled')
      for (const name of letters) expect(runsOf(name), name).toHaveLength(name === 'resolved' ? 0 : 1)
      expect(runsOf('open')[0].message).toMatchObject({ id: ids.open, attributes: ATTRIBUTES })
      const { consumers, groups } = await cloud.operate({})
      const total = (status) => consumers.reduce((sum, consumer) => sum + consumer.letters[status], 0)
      expect(['open', 'replaying', 'discarded', 'resolved'].map(total)).toEqual([0, 0, 0, letters.length])
      expect(groups).toEqual([])
    })

    test('a FIFO letter blocks its group only if it did so before', async () => {
      const { cloud, accounts, runsOf, replay } = await upgraded()
      await accounts.send(event('later'), { groupId: 'account-1' })
      await cloud.settle()
      expect(runsOf('later')).toHaveLength(blocksGroups ? 0 : 1)
      await replay('fifo')
      expect(runsOf('later')).toHaveLength(1)
    })
  })

  describe('work that was under way', () => {
    test('a scheduled retry runs as its second attempt, with its attributes', async () => {
      const { cloud, runsOf } = await upgraded()
      await cloud.settle()
      expect(runsOf('scheduled')).toMatchObject([
        { attempt: 2, message: { id: ids.scheduled, attributes: ATTRIBUTES } },
      ])
    })

    test('a replay on the work queue resolves its letter', async () => {
      const { cloud, show } = await upgraded()
      await cloud.settle()
      expect((await show('replaying')).status).toBe('resolved')
    })

    test('a run wakes, and goes on where it was', async () => {
      const { cloud, runsOf } = await upgraded()
      await cloud.settle()
      const progress = (runId) => cloud.operate({ action: 'progress', runId })
      expect(await progress('running')).toMatchObject({ state: 'finished', receipt: { resolved: 1, deadAgain: 1 } })
      expect(await progress('finished-run')).toMatchObject({
        state: 'finished',
        receipt: { resolved: 1, deadAgain: 1 },
      })
      // The release had sent one of the two, and it had died again.
      expect([...runsOf('first-of-run'), ...runsOf('second-of-run')]).toHaveLength(1)
    })
  })

  describe('ledgers', () => {
    test.each([
      ['orders', 'the default ledger'],
      ['emails', 'repeatable: false'],
      ...(hasOldInbox ? [] : [['stock', 'an inbox that has not been migrated']]),
      ['stock', 'a migrated inbox'],
    ])('%s keeps its finished keys and versions with %s', async (name, ledger) => {
      const { cloud, runsOf } = await upgraded()
      if (ledger === 'a migrated inbox') await pool.query(INBOX_SCHEMA)
      const consumer = cloud.consumers[name]
      const outcomeOf = async (body) => {
        const id = await consumer.send(body)
        await cloud.settle()
        return consumer.logs().findLast(({ line }) => line.messageId === id && line.status).line
      }
      const finished = event('finished', { version: 5 })

      expect(await outcomeOf(finished)).toMatchObject({ status: 'duplicate' })
      expect(await outcomeOf({ ...finished, version: 6 })).toMatchObject({ status: 'dead', class: 'conflict' })
      await outcomeOf({ ...finished, id: 'older', version: 4 })
      await outcomeOf({ ...finished, id: 'newer', version: 6 })
      expect(['finished', 'older', 'newer'].map((id) => runsOf(id).length)).toEqual([0, 0, 1])
    })

    test.runIf(hasOldInbox)('a message waits for its inbox to be migrated, and spends no attempt', async () => {
      const { cloud, stock, runsOf } = await upgraded()
      const id = await stock.send(event('waiting'))
      const outcomes = () => stock.logs().flatMap(({ line }) => (line.messageId === id && line.status ? [line] : []))
      await cloud.advance('3h')
      expect(outcomes().length).toBeGreaterThan(3)
      for (const outcome of outcomes()) {
        expect(outcome).toMatchObject({ status: 'postponed', error: expect.stringMatching(/0\.1\.0.*INBOX_SCHEMA/) })
      }
      expect(runsOf('waiting')).toEqual([])

      await pool.query(INBOX_SCHEMA)
      await cloud.settle()
      expect(outcomes().at(-1)).toMatchObject({ status: 'done', attempt: 1 })
      expect(runsOf('waiting')).toHaveLength(1)
    })

    test('a key that came in an envelope still knows its duplicate, with or without a stored event type', async () => {
      const { cloud, invoices } = await upgraded()
      const id = await invoices.send(inEventBridge(event('finished')))
      await cloud.settle()
      expect(invoices.logs().find(({ line }) => line.messageId === id).line.status).toBe('duplicate')
    })

    test('a key that may have run does not start again for another message', async () => {
      const { cloud, emails, runsOf } = await upgraded()
      await emails.send(event('halfway', { fails: 'bug' }))
      await cloud.settle()
      expect(runsOf('halfway')).toEqual([])
    })
  })
})
