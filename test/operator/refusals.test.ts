import { expect, test } from 'vitest'
import { changesNothing } from '../../lib/operator/protocol.ts'
import { openShop } from './shop.ts'

const replay = (fields) => ({ action: 'replay', ...fields })
const patched = (patch) => replay({ all: true, patch })

const REFUSED = [
  ['replay', 'must be a JSON object'],
  [{ all: true }, 'has no "action"'],
  [{ action: 'repaly', all: true }, 'Did you mean "replay"?'],
  [{ action: 'constructor' }, '"action" cannot be "constructor"'],
  [replay({}), 'exactly one of'],
  [replay({ all: true, where: { class: 'invalid' } }), 'exactly one of'],
  [replay({ all: false }), '"all" must be true'],
  [replay({ all: true, dryrun: true }), 'Did you mean "dryRun"?'],
  [replay({ all: true, dryRun: 'true' }), 'without quotes'],
  [replay({ all: true, class: 'invalid' }), 'Put it inside "where"'],
  [replay({ all: true, limit: 1 }), 'only page a dry run'],
  [replay({ all: true, rate: 0 }), '"rate" must be a number from 0.01'],
  [replay({ ids: [] }), '"ids" must be a list of 1 to 10000'],
  [replay({ ids: [''] }), '"ids.0" must be text'],
  [replay({ ids: ['missing'] }), 'There is no letter "missing"'],
  [replay({ where: {} }), '"where" is empty'],
  [replay({ where: null }), '"where" must be an object'],
  [replay({ where: { clas: 'invalid' } }), 'Did you mean "class"?'],
  [replay({ where: { class: 'invalide' } }), 'Did you mean "invalid"?'],
  [replay({ where: { class: null } }), '"where.class" must be a name'],
  [replay({ where: { text: ' ' } }), 'not blank'],
  [replay({ where: { consumer: 'order' } }), 'Did you mean "orders"?'],
  [replay({ where: { group: 'abc' } }), 'There is no group "abc". Did you mean'],
  [replay({ where: { status: 'resolved' } }), 'applies to letters that are open'],
  [replay({ where: { since: 'yesterday' } }), 'Write a date'],
  [replay({ where: { since: '2027-01-04T03:00' } }), 'with its zone'],
  [replay({ where: { until: '2027-02-30' } }), 'Write a date'],
  [replay({ where: { since: '1h', until: '2h' } }), 'is not before'],
  [replay({ all: true, body: '{}' }), 'exactly one id'],
  [replay({ ids: ['a'], body: { id: 'a' } }), 'as a string'],
  [replay({ ids: ['a'], body: '\u0000' }), 'SQS refuses'],
  [patched([]), 'JSON array of 1 to 100'],
  [patched('[{'), 'line 1, column 3'],
  [patched([{ op: 'replce', path: '/id', value: 1 }]), 'Did you mean "replace"?'],
  [patched([{ op: 'add', path: 'items.0', value: 1 }]), 'must be a JSON Pointer'],
  [patched([{ op: 'add', path: '/id' }]), 'needs a "value"'],
  [patched([{ op: 'add', path: '/id', value: 2 ** 63 }]), 'Send the patch as a JSON string'],
  [{ action: 'discard', all: true }, '"reason" must be text'],
  [{ action: 'discard', all: true, reson: 'x' }, 'Did you mean "reason"?'],
  [{ action: 'discard', all: true, reason: 'x', dryRun: true }, 'has no field "dryRun"'],
  [{ action: 'list', next: 'abc' }, 'Copy it from the page before'],
  [{ action: 'progress', runId: 'missing' }, 'There is no run "missing"'],
]

test('a wrong request is refused with its cause and its fix, and touches no letter', async () => {
  const shop = await openShop()
  const [id] = await shop.kill(['o-1'])
  for (const [request, message] of [...REFUSED, [replay({ ids: [id, 'missing'] }), 'no letter "missing"']]) {
    const error = await shop.ask(request).catch((thrown) => thrown)
    expect.soft(error.message, JSON.stringify(request)).toContain(message)
    expect.soft(error.name).toMatch(/^(BadRequest|NoSuchLetter|NoSuchRun)$/)
  }
  expect((await shop.show(id)).history).toHaveLength(1)
  expect((await shop.ask({ action: 'runs' })).runs).toEqual([])
})

test('only looking and rehearsing count as changing nothing', () => {
  const harmless = [{}, { action: 'list' }, { action: 'progress' }, replay({ dryRun: true })]
  const others = [
    null,
    replay({}),
    replay({ dryRun: 'true' }),
    { action: 'discard', dryRun: true },
    { action: 'resume' },
  ]
  expect(harmless.filter(changesNothing)).toEqual(harmless)
  expect(others.filter(changesNothing)).toEqual([])
})
