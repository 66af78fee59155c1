import { Stack } from 'aws-cdk-lib'
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam'
import { describe, expect, test } from 'vitest'
import { replayEnvironment, SCOPE_ALIAS, SCOPE_OUTPUT, scopesPath } from '../../lib/settings.ts'
import { entry, env, newReprieve, templateOf } from './app.ts'
import { arn, deployedResource, deployedResources } from './deployed.ts'
import { allowedOf, deniedOf } from './iam.ts'

const newRole = (scope, id) => new Role(scope, id, { assumedBy: new AccountRootPrincipal() })

describe('with a grant of each kind', () => {
  const { app, stack, reprieve } = newReprieve()
  const people = new Stack(app, 'People', { env })
  const roles = Object.fromEntries(
    ['auditor', 'support', 'ordersTeam', 'twin', 'refundsTeam', 'onCall'].map((id) => [id, newRole(people, id)]),
  )
  reprieve.grantRead(roles.auditor)
  reprieve.grantRead(roles.support, { consumers: ['orders'] })
  reprieve.grantOperate(roles.ordersTeam, { consumers: ['orders', 'orders-eu'] })
  const [orders, ordersEu, refunds] = ['orders', 'orders-eu', 'refunds'].map((name) =>
    reprieve.addConsumer(name, { entry }),
  )
  reprieve.grantOperate(roles.twin, { consumers: ['orders-eu', 'orders'] })
  reprieve.grantOperate(roles.refundsTeam, { consumers: ['refunds'] })
  reprieve.grantOperate(roles.onCall)

  const resources = deployedResources(stack)
  const arnOf = (construct) => deployedResource(construct, resources).Arn
  const replay = deployedResource(reprieve.replayFunction, resources)
  const { registry } = replayEnvironment.read(replay.Properties.Environment.Variables)
  const propertiesOf = (type) => resources.filter(({ Type }) => Type === type).map(({ Properties }) => Properties)
  const scopes = propertiesOf('AWS::SSM::Parameter')
    .filter(({ Name }) => Name.startsWith(`${scopesPath(registry)}/`))
    .map(({ Value }) => JSON.parse(Value))

  test('each scope has one alias of the current code, and an output that leads the command to it', () => {
    expect(scopes).toHaveLength(4)
    expect(propertiesOf('AWS::Lambda::Alias')).toEqual(
      scopes.map(({ alias }) => ({ Name: alias, FunctionName: replay.Ref, FunctionVersion: '$LATEST' })),
    )
    for (const { alias } of scopes) expect(alias).toMatch(SCOPE_ALIAS)
    const outputs = Object.values(templateOf(stack).Outputs).map(({ Description = '' }) => Description)
    expect(outputs.filter((text) => text.startsWith(SCOPE_OUTPUT))).toHaveLength(4)
  })

  test.each([
    ['auditor', { access: 'read' }],
    ['support', { access: 'read', consumers: ['orders'] }],
    ['ordersTeam', { access: 'operate', consumers: ['orders', 'orders-eu'] }],
    ['twin', { access: 'operate', consumers: ['orders', 'orders-eu'] }],
    ['refundsTeam', { access: 'operate', consumers: ['refunds'] }],
    ['onCall', 'unscoped'],
  ])('%s can invoke the replay function only as %j', async (name, expected) => {
    const ways = [
      { resource: replay.Arn, scope: 'unscoped' },
      { resource: `${replay.Arn}:$LATEST`, scope: 'latest' },
      ...scopes.map(({ alias, ...scope }) => ({ resource: `${replay.Arn}:${alias}`, scope })),
    ].map((way) => ({ ...way, principal: arnOf(roles[name]), action: 'lambda:InvokeFunction' }))
    expect((await allowedOf(resources, ways)).map(({ scope }) => scope)).toEqual([expected])
  })

  const reaching = (role, { queue, deadLetterQueue, handler }) =>
    [
      ['sqs:SendMessage', queue],
      ['sqs:GetQueueAttributes', deadLetterQueue],
      ['lambda:GetFunctionConfiguration', handler],
    ].map(([action, target]) => ({ principal: arnOf(role), action, resource: arnOf(target) }))

  test("a team's doctor reaches its own consumers, added before the grant or after, and no others", async () => {
    const own = [roles.ordersTeam, roles.twin].flatMap((role) => [orders, ordersEu].flatMap((c) => reaching(role, c)))
    expect(await deniedOf(resources, own)).toEqual([])
    const others = [...reaching(roles.ordersTeam, refunds), ...reaching(roles.refundsTeam, orders)]
    expect(await allowedOf(resources, others)).toEqual([])
  })

  test('a reader can find the stack, and reach no queue or function', async () => {
    const principal = arnOf(roles.support)
    const finding = [
      { principal, action: 'cloudformation:ListStacks', resource: '*' },
      { principal, action: 'cloudformation:DescribeStacks', resource: arn('cloudformation', 'stack/Shop/1') },
    ]
    expect(await deniedOf(resources, finding)).toEqual([])
    expect(await allowedOf(resources, reaching(roles.support, orders))).toEqual([])
  })

  test('nobody can go around the function, or change a scope', async () => {
    const parameter = arn('ssm', `parameter${scopesPath(registry)}/read`)
    const around = [
      ['dynamodb:GetItem', arnOf(reprieve.table)],
      ['s3:GetObject', `${arnOf(reprieve.archive)}/letters/orders/1/original.json`],
      ['sqs:ReceiveMessage', arnOf(orders.deadLetterQueue)],
      ['lambda:InvokeFunction', arnOf(orders.handler)],
      ['ssm:PutParameter', parameter],
    ]
    const tried = Object.values(roles).flatMap((role) =>
      around.map(([action, resource]) => ({ principal: arnOf(role), action, resource })),
    )
    expect(await allowedOf(resources, tried)).toEqual([])
  })

  test('the replay function can read the scopes', async () => {
    const resource = arn('ssm', `parameter${scopesPath(registry)}`)
    const read = { principal: replay.Properties.Role, action: 'ssm:GetParametersByPath', resource }
    expect(await deniedOf(resources, [read])).toEqual([])
  })
})

test.each([
  [{ consumer: ['orders'] }, /Did you mean "consumers"/],
  [{ consumers: [] }, /must list names/],
  [{ consumers: undefined }, /must list names/],
  [{ consumers: 'orders' }, /must list names/],
  [{ consumers: ['ordrs'] }, /"ordrs", which is not a consumer.*Did you mean "orders"/],
])('%j is refused, and never taken for every consumer', (options, error) => {
  const { app, stack, reprieve } = newReprieve()
  reprieve.addConsumer('orders', { entry })
  expect(() => {
    reprieve.grantRead(newRole(stack, 'Support'), options)
    app.synth()
  }).toThrow(error)
})
