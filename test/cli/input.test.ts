import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { folder, reprieve } from './command.ts'
import { deployShop, orders } from './shop.ts'

const MALFORMED = '{"orderId":"a", "cents":"5"}'
const FIXED = '{"orderId":"a", "cents":5}'
const PATCH = '[{"op":"replace","path":"/cents","value":5}]'

describe('a dash is standard input', () => {
  test('for a messages file', async () => {
    const source = `import { consumer } from 'sqs-reprieve'
      import * as z from 'zod'
      export const handler = consumer({ schema: z.number(), handle() {} })`
    const argv = ['run', join(folder({ 'consumer.ts': source }), 'consumer.ts'), '-', '--json']
    expect((await reprieve(argv, { input: '\ufeff1\r\n"two"\r\n' })).json).toMatchObject({ sent: 2, done: 1, dead: 1 })
    expect((await reprieve(argv, { input: '' })).err).toContain('Cannot read standard input: it is empty')
  })

  test.each([
    ['--patch', PATCH],
    ['--body', `${FIXED}\n`],
  ])('for %s, which then needs --yes', async (flag, input) => {
    const shop = await deployShop([MALFORMED])
    shop.isBroken = false
    shop.cloud.followRealTime()
    const argv = ['replay', shop.ids[0], flag, '-']
    // Even at a terminal: its input has ended.
    expect(await reprieve(argv, { input, answer: 'y\n' })).toMatchObject({
      code: 2,
      err: expect.stringContaining('Add --yes'),
    })
    expect((await reprieve([...argv, '--yes'], { input })).code).toBe(0)
    expect(shop.handled).toEqual([FIXED])
  })

  test.each(['--patch', '--body'])('and an empty one never makes %s a plain replay', async (flag) => {
    const { ids, account } = await deployShop(orders(1))
    const { code, err } = await reprieve(['replay', ids[0], flag, '-', '--yes'], { input: '\n' })
    expect([code, err]).toEqual([1, expect.stringContaining('Cannot read standard input: it is empty')])
    expect(account.invoked).toEqual([])
  })
})

describe('values from a file', () => {
  test('an id or a filter is found in spite of a line end or a byte order mark', async () => {
    const { ids } = await deployShop(orders(2))
    expect((await reprieve(['show', `\ufeff${ids[0]}\r`, '--json'])).json.id).toBe(ids[0])
    expect((await reprieve(['erase', '--subject', 'order-1\r', '--dry-run', '--json'])).json.count).toBe(1)
  })

  test.each([
    ['with Windows line ends and a blank line', (a, b) => [`${a}\r`, `${b}\r`, '\r']],
    ['in one argument', (a, b) => [`${a}\r\n${b} `]],
    ['with commas', (a, b) => [`${a},${b}`]],
    ['in quotes', (a, b) => [`"${a}"`, `"${b}"`]],
  ])('a list of ids %s is read', async (_, list) => {
    const { ids } = await deployShop(orders(3))
    const { json } = await reprieve(['replay', ...list(ids[0], ids[1]), '--dry-run', '--json'])
    expect(json.letters.map(({ id }) => id).sort()).toEqual(ids.slice(0, 2).sort())
  })

  test.each(['\r', '""', ','])('a list of only %j is refused, not left out of the selection', async (list) => {
    const { code, err } = await reprieve(['discard', list, '--consumer', 'shop', '--reason', 'Test', '--yes'])
    expect([code, err]).toEqual([2, expect.stringContaining('It is empty')])
  })
})

describe('advice in a terminal', () => {
  test.each([
    [['show', 'absent'], 'list'],
    [['follow', 'absent'], 'runs'],
  ])('after %j it is a command that works, aimed at the same stack', async (argv, next) => {
    await deployShop(orders(1))
    const { err } = await reprieve([...argv, '--stack', 'Orders'])
    expect(err).toContain(`"npx --no-install reprieve ${next} --stack Orders" shows`)
    expect((await reprieve([next, '--stack', 'Orders'])).code).toBe(0)
  })

  test.each([
    [['list', '--class', 'invalud'], '--class cannot be "invalud"'],
    [['list', '--class', 'force'], '--class cannot be "force"'],
    [['list', '--consumer-version', 'v'.repeat(201)], '--consumer-version must be'],
    [['list', '--since', 'Tuesday'], '--since is "Tuesday"'],
    [['list', '--since', '1h', '--until', '2h'], '--since ("1h") is not before --until ("2h")'],
    [['list', '--outcome', 'taken'], 'Name that in --run'],
    [['list', '--next', 'x'], '--next is not one'],
    [['replay', '--all', '--yes', '--tolerance', '2'], '--tolerance must be'],
    [['replay', 'a', 'b', '--yes', '--rewind'], '--rewind is for exactly one id'],
    [['pause', 'shop', '--for', '5s'], '--for is 5s'],
    [['erase', '--status', 'any', '--dry-run'], '--subject, --contains'],
    [['show', 'force'], 'There is no letter "force"'],
  ])('%j is answered in flags, with its values as they were typed', async (argv, advice) => {
    await deployShop(orders(1))
    const { err } = await reprieve(argv)
    expect(err).toContain(advice)
    expect(err).not.toContain('where')
  })

  test('the findings of a dry run name flags too, while --json keeps the words of the function', async () => {
    const { ids } = await deployShop(['{oops'])
    const argv = ['replay', ids[0], '--patch', PATCH, '--dry-run']
    expect((await reprieve(argv)).out).toContain('--body')
    expect((await reprieve([...argv, '--json'])).out).not.toContain('--body')
  })
})

test('a new body that is no longer JSON is pointed out, since a watched queue has no schema to refuse it', async () => {
  const handler = () => Promise.reject(new Error('Broken'))
  const { cloud } = await deployShop([], { watched: { billing: { handler, maxReceiveCount: 1 } } })
  const id = await cloud.watched.billing.send({ cents: '5' })
  await cloud.settle()
  const preview = async (input) => (await reprieve(['replay', id, '--body', '-', '--dry-run'], { input })).out
  expect(await preview('{"cents":5,}')).toContain('The new body is not JSON: line 1, column 12')
  expect(await preview('{"cents":5}')).not.toContain('not JSON')
})
