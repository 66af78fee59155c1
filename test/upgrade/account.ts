// Saves all that an account holds as a fixture, and loads a fixture into a new account.
import { randomUUID } from 'node:crypto'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const INBOX_TABLES = ['keys', 'subjects']

function servicesOf({ cloud, world }) {
  const { table: TableName, archive: Bucket } = cloud.consumers.orders.settings
  const queues = Object.entries({ ...cloud.consumers, ...cloud.watched }).map(([name, { settings }]) => ({
    name,
    work: world.sqs.queue(settings.queueUrl),
    dead: world.sqs.queue(settings.deadLetterQueueUrl),
  }))
  return { TableName, Bucket, queues, call: (service, operation, input) => world.send({ service, operation, input }) }
}

export async function snapshot(account) {
  const { cloud, world } = account
  const { call, TableName, Bucket, queues } = servicesOf(account)
  const objects = {}
  for (const { Key } of (await call('s3', 'ListObjectsV2', { Bucket })).Contents ?? []) {
    objects[Key] = (await call('s3', 'GetObject', { Bucket, Key })).Body
  }
  return {
    now: cloud.now(),
    rows: (await call('dynamodb', 'Scan', { TableName })).Items,
    objects,
    queues: Object.fromEntries(
      queues.map(({ name, work, dead }) => [name, { work: work.messages(), dead: dead.messages() }]),
    ),
    schedules: world.scheduler
      .pending()
      .map(({ name: Name, group: GroupName }) => world.scheduler.operations.GetSchedule({ Name, GroupName })),
  }
}

export async function restore(account, stored) {
  const { call, TableName, Bucket, queues } = servicesOf(account)
  for (const Item of stored.rows) await call('dynamodb', 'PutItem', { TableName, Item })
  for (const [Key, Body] of Object.entries(stored.objects)) await call('s3', 'PutObject', { Bucket, Key, Body })
  for (const { Arn: _, ...schedule } of stored.schedules) await call('scheduler', 'CreateSchedule', schedule)
  // The fixture of 0.1.0 has only the content of each queued message.
  const justSent = () => ({ id: randomUUID(), sentAt: stored.now, visibleAt: 0, state: 'visible', receiveCount: 0 })
  for (const { name, ...pair } of queues) {
    for (const [which, queue] of Object.entries(pair)) {
      for (const message of withBytes(stored.queues[name][which])) queue.restore({ ...justSent(), ...message })
    }
  }
  for (const UUID of stored.disabledMappings ?? []) {
    await call('lambda', 'UpdateEventSourceMapping', { UUID, Enabled: false })
  }
}

/** One line for each row, object and schedule. */
export async function everythingIn(account): Promise<string[]> {
  const { rows, objects, schedules } = await snapshot(account)
  return [...rows, ...Object.entries(objects), ...schedules].map((each) => JSON.stringify(each))
}

export async function snapshotInbox(pool, schema: string) {
  const inbox = { schema }
  for (const table of INBOX_TABLES) inbox[table] = (await pool.query(`TABLE reprieve.${table}`)).rows
  return inbox
}

export async function restoreInbox(pool, inbox) {
  await pool.query(`DROP SCHEMA IF EXISTS reprieve CASCADE; ${inbox.schema}`)
  for (const table of INBOX_TABLES) {
    const rows = `json_populate_recordset(NULL::reprieve.${table}, $1)`
    await pool.query(`INSERT INTO reprieve.${table} SELECT * FROM ${rows}`, [JSON.stringify(inbox[table])])
  }
}

export function save(folder: string, name: string, fixture: object): void {
  function asJson(key, value) {
    return this[key] instanceof Uint8Array ? Buffer.from(this[key]).toString('base64') : value
  }
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, name), `${JSON.stringify(fixture, asJson, 2)}\n`)
}

const withBytes = (messages) =>
  JSON.parse(JSON.stringify(messages), (key, value) => (key === 'BinaryValue' ? Buffer.from(value, 'base64') : value))
