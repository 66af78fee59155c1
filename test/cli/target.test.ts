import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { folder, reprieve } from './command.ts'
import { deployShop } from './shop.ts'

const failure = (code, text) => ({ code, out: '', err: expect.stringContaining(text) })

test('with several deployments the command lists them, and guesses none', async () => {
  const { account } = await deployShop()
  account.stacks.Billing = ['billing-a', 'billing-b']
  expect(await reprieve(['status'])).toMatchObject(failure(2, '--stack Orders\n  --function billing-a\n'))
  expect((await reprieve(['status', '--stack', 'Orders'])).out).toContain('Orders · us-east-1')
})

test.each([
  ['Other', 'The stack Other in us-east-1 has no Reprieve replay function'],
  ['Ordres', 'AWS cannot find the stack Ordres'],
])('--stack %s is refused with the reason', async (stack, reason) => {
  await deployShop()
  expect(await reprieve(['status', '--stack', stack])).toMatchObject(failure(1, reason))
})

test('a role that may not look up stacks is told so, and can name the function', async () => {
  const { account, cloud } = await deployShop()
  account.refuse = ({ body }) => body.includes('DescribeStacks') && [403, 'AccessDenied', 'No']
  expect(await reprieve(['status'])).toMatchObject(failure(1, 'permission cloudformation:DescribeStacks'))
  expect((await reprieve(['status', '--function', cloud.replayFunction])).code).toBe(0)
})

test.each([
  ['AccessDeniedException', 'permission lambda:InvokeFunction on reprieve-replay'],
  ['ExpiredTokenException', 'aws sso login'],
  ['UnrecognizedClientException', 'aws sts get-caller-identity'],
])('%s names the fix', async (type, fix) => {
  const { account } = await deployShop()
  account.refuse = ({ part }) => part === 'invocations' && [403, type, 'No']
  expect(await reprieve(['status'])).toMatchObject(failure(1, fix))
})

test('a throttled invocation is repeated, but not one that may have run', async () => {
  const { account } = await deployShop()
  const refusals = [
    [429, 'TooManyRequestsException', 'Slow down'],
    [500, 'ServiceException', 'Lost'],
  ]
  account.refuse = ({ part }) => part === 'invocations' && refusals.shift()
  expect(await reprieve(['replay', '--all', '--yes'])).toMatchObject(failure(1, 'may be going on by itself'))
  expect([refusals, account.invoked]).toEqual([[], []])
})

test('without credentials or a region the command says how to give them, and a profile gives both', async () => {
  await deployShop()
  const profile = '[profile ops]\nregion = eu-west-1\naws_access_key_id = local\naws_secret_access_key = local\n'
  vi.stubEnv('AWS_CONFIG_FILE', join(folder({ config: profile }), 'config'))
  for (const name of ['ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'REGION', 'DEFAULT_REGION'])
    vi.stubEnv(`AWS_${name}`, undefined)

  expect(await reprieve(['status'])).toMatchObject(failure(1, 'No AWS region is set. Pass --region'))
  expect(await reprieve(['status', '--region', 'eu-west-1'])).toMatchObject(failure(1, 'No AWS credentials were found'))
  expect((await reprieve(['status', '--profile', 'ops'])).out).toContain('Orders · eu-west-1')
})

test('a role with a scoped grant finds the alias that it may call', async () => {
  const { account, cloud } = await deployShop()
  const aliasOf = (access, consumers) => ({
    name: cloud.grant(access, { consumers }).replayFunction,
    description: `Reprieve scope: ${access} ${consumers}`,
  })
  const [reads, others, own] = [
    aliasOf('read', ['orders']),
    aliasOf('operate', ['other']),
    aliasOf('operate', ['orders']),
  ]
  account.stacks.Orders.push(reads, others, own)
  expect((await reprieve(['status'])).out).not.toContain('operate')

  const allowed = [reads.name, own.name]
  account.refuse = ({ part, name }) =>
    part === 'invocations' && !allowed.includes(name) && [403, 'AccessDeniedException', 'No']
  expect((await reprieve(['status'])).out).toContain('Orders · us-east-1 · operate orders')
  allowed.pop()
  expect(await reprieve(['replay', '--all', '--yes'])).toMatchObject({ err: expect.stringContaining('only reads') })
})
