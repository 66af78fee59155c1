import { expect, onTestFinished, test } from 'vitest'
import { connect } from '../../lib/aws/connect.ts'
import { HOST, hostOf } from '../../lib/aws/host.ts'
import { invoke } from '../../lib/aws/lambda.ts'
import { createSchedule } from '../../lib/aws/scheduler.ts'
import { queue } from '../../lib/aws/sqs.ts'
import { parametersUnder } from '../../lib/aws/ssm.ts'
import { deployShared } from '../../lib/local/deployment.ts'
import { startServer } from '../../lib/local/http/server.ts'
import { START, stillWorld } from '../local/still-world.ts'

/** Production's modules, over HTTP. */
async function setUp() {
  const local = stillWorld()
  const { settings } = deployShared(local.world)
  const server = await startServer(local.world.send)
  onTestFinished(() => server.close())
  const aws = connect(hostOf({ [HOST]: { env: server.env, sleep: async () => {} } }), settings, () => 60_000)
  const work = local.queue('work')
  return { ...aws, world: local.world, server, work, sqs: queue(aws.call, work.url) }
}

const plain = (body) => ({ body, attributes: {} })

test('a message goes through SQS with its attributes, group and trace', async () => {
  const { sqs } = await setUp()
  const message = {
    body: '🙂\r\n',
    attributes: {
      text: { DataType: 'String.custom', StringValue: 'é' },
      bytes: { DataType: 'Binary', BinaryValue: Uint8Array.of(0, 255) },
    },
    groupId: 'tenant',
    traceHeader: `Root=1-00000000-${'a'.repeat(24)}`,
  }
  await sqs.send(message)
  const [received] = await sqs.receive({ waitSeconds: 1, visibilitySeconds: 30 })
  expect(received).toMatchObject({ ...message, sentAt: START, receiveCount: 1 })
  await sqs.hold(received.receiptHandle, 60)
  expect(await sqs.depth()).toEqual({ visible: 0, inFlight: 1 })
  await sqs.delete(received.receiptHandle)
  expect(await sqs.depth()).toEqual({ visible: 0, inFlight: 0 })
})

test('an entry that SQS refuses inside a 200 fails alone', async () => {
  const { sqs, work } = await setUp()
  const results = await Promise.allSettled(['a', '\0', 'c'].map((body) => sqs.send(plain(body))))
  expect(results[1].reason).toMatchObject({ name: 'InvalidMessageContents', retryable: false })
  expect(work.bodies()).toEqual(['a', 'c'])
})

test('large messages are split so that no batch is over 1 MiB', async () => {
  const { sqs, work, server } = await setUp()
  await Promise.all([...'abc'].map((letter) => sqs.send(plain(letter.repeat(500_000)))))
  expect([work.bodies().length, server.requests().length]).toEqual([3, 2])
})

test('a schedule whose answer was lost is made once, and never early', async () => {
  const { call, server, work, world } = await setUp()
  server.inject({ kind: 'lose-response', times: 1 })
  const target = { targetArn: work.arn, roleArn: 'arn:aws:iam::123456789012:role/r', input: 'x' }
  await createSchedule(call, { identity: 'tenant/orders:42', group: 'default', at: START + 60_001, ...target })
  expect(world.scheduler.pending()).toMatchObject([{ dueAt: START + 61_000 }])
  expect(server.requests()).toHaveLength(2)
})

test('the archive never overwrites, whatever the key', async () => {
  const { archive } = await setUp()
  const key = "letters/a b/é+%?#&'(*).json"
  await archive.create(key, '🙂 first')
  await archive.create(key, 'second')
  expect(await archive.read(key)).toBe('🙂 first')
  await expect(archive.read('absent')).rejects.toMatchObject({ name: 'NoSuchKey', status: 404 })
})

test('the table keeps each kind of value, and answers a failed condition without throwing', async () => {
  const { table } = await setUp()
  const item = { pk: 'a', text: '🙂', count: 1.5, big: 18_800_000_000_000_000_001n, set: ['x'] }
  const absent = { condition: 'attribute_not_exists(#pk)' }
  expect([await table.put(item, absent), await table.put({ pk: 'a' }, absent)]).toEqual([true, false])
  expect(await table.get('a')).toEqual(item)
  const add = (most) => table.update('a', 'ADD #count :one', { condition: '#count < :most', values: { one: 1, most } })
  expect([await add(1), (await add(2)).count]).toEqual([undefined, 2.5])
})

test('many rows are read past both limits of one batch', async () => {
  const { table } = await setUp()
  const keys = Array.from({ length: 120 }, (_, index) => `k${index}`)
  await Promise.all(keys.map((pk) => table.put({ pk, text: 'x'.repeat(20_000) })))
  const items = await table.getMany([...keys, 'k0', 'absent'])
  expect(items.map(({ pk }) => pk).sort()).toEqual(keys.sort())
})

test('parameters are read past the first page', async () => {
  const { call, world } = await setUp()
  const names = [...'abcdefghijkl']
  for (const Value of names) world.ssm.operations.PutParameter({ Name: `/p/${Value}`, Value })
  expect(await parametersUnder(call, '/p')).toEqual(names)
})

test("an invocation gives the function's answer, or throws its error", async () => {
  const { call, world } = await setUp()
  world.lambda.define('f', async ({ word }) => word.toUpperCase())
  expect(await invoke(call, 'arn:aws:lambda:us-east-1:123456789012:function:f', { word: 'é' })).toBe('É')
  await expect(invoke(call, 'f', {})).rejects.toThrow(/^f failed: .*toUpperCase/)
  await expect(invoke(call, 'absent', {})).rejects.toMatchObject({ name: 'ResourceNotFoundException', status: 404 })
})
