import assert from 'node:assert/strict'
import { DynamoDB } from '@aws-sdk/client-dynamodb'
import { startCloud } from 'sqs-reprieve/testing'
import { HOUR, MINUTE } from '../../../lib/settings.ts'
import { order } from '../rig/loads.ts'
import { AT_TWO_SIZES, type Measure, rowsAtTwoSizes } from '../rig/report.ts'

const MESSAGES = 1000
const TABLE = 'idempotency'
const POWERTOOLS_ENV = { IDEMPOTENCY_TABLE: TABLE, POWERTOOLS_LOG_LEVEL: 'SILENT', POWERTOOLS_METRICS_DISABLED: 'true' }

const coded = (code: string) => () => Object.assign(new Error('The dependency failed.'), { code })

const bug = () => new TypeError('x is undefined')

const FIGURES = {
  dead: 'dead',
  calls: 'calls to the dependency, a message',
  requests: 'AWS requests, a message',
  minutes: 'minutes from recovery until all are done',
}
const TARGETS = { dead: 0, calls: 5, requests: 45, minutes: 6 }

// On a quiet queue, the minute's tick and canary are shared among few messages, so calls and requests have no target.
const OUTAGES = {
  outage: { label: 'A 6-hour outage', lasts: 6 * HOUR, error: coded('ECONNREFUSED'), most: TARGETS },
  quietOutage: {
    label: 'The same, with one message in 30 minutes',
    lasts: 6 * HOUR,
    error: coded('ECONNREFUSED'),
    messages: 12,
    most: { dead: 0, minutes: 16 },
  },
  badDeploy: { label: '10 minutes of a TypeError', lasts: 10 * MINUTE, error: bug, most: TARGETS },
  quietBadDeploy: {
    label: '3 minutes of it, with one message in 5 seconds',
    lasts: 3 * MINUTE,
    error: bug,
    messages: 36,
    most: { dead: 10, minutes: 6 },
  },
  credentials: { label: '10 minutes of refused credentials', lasts: 10 * MINUTE, error: coded('28P01'), most: TARGETS },
}

/** Messages arrive evenly for as long as the dependency is down, on the test kit's virtual clock. */
async function rideOut(code: string, { lasts, error, messages = MESSAGES }) {
  const handler = async (event, context) => {
    const { queueUrl, deadLetterQueueUrl } = orders.settings
    Object.assign(process.env, { QUEUE_URL: queueUrl, DLQ_URL: deadLetterQueueUrl })
    return (await import(`../functions/${code}.ts`)).handler(event, context)
  }
  const cloud = await startCloud({ consumers: { orders: { handler, env: POWERTOOLS_ENV } } })
  const { orders } = cloud.consumers
  try {
    await new DynamoDB({ endpoint: cloud.endpoint }).createTable({
      TableName: TABLE,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
      AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
    })
    // Out of step with the replay function's minute, so that it just misses the recovery.
    await cloud.advance('1s')
    const recoversAt = cloud.now() + lasts
    let calls = 0
    let lastDoneAt = recoversAt
    globalThis.handled = 0
    globalThis.dependency = () => {
      calls++
      if (cloud.now() < recoversAt) throw error()
      lastDoneAt = cloud.now()
    }

    const cpuAtStart = process.cpuUsage()
    for (let sent = 0; sent < messages; sent++) {
      await orders.send(order())
      await cloud.advance(`${lasts / messages}ms`)
    }
    await cloud.settle()
    // The next sweep deletes what was parked, and that counts too.
    await cloud.advance('1h')
    const { user, system } = process.cpuUsage(cpuAtStart)
    const requests = cloud.requests().length

    const { consumers } = await cloud.operate()
    const dead = consumers[0].letters.open
    assert.equal(globalThis.handled + dead, messages, `${code} neither finished nor dead-lettered some messages`)
    return {
      dead: [dead],
      calls: [calls / messages],
      requests: [requests / messages],
      minutes: [(lastDoneAt - recoversAt) / MINUTE],
      cpu: [(user + system) / 1000 / messages],
    }
  } finally {
    globalThis.dependency = undefined
    await cloud.stop()
  }
}

export const outages: Measure = {
  columns: { reprieve: 'Reprieve', routed: 'Powertools with routing' },
  async run() {
    const rows = []
    for (const [name, outage] of Object.entries(OUTAGES)) {
      const [reprieve, routed] = [await rideOut('reprieve', outage), await rideOut('powertools-routed', outage)]
      for (const [figure, label] of Object.entries(FIGURES)) {
        const target = figure in outage.most ? { most: outage.most[figure] } : undefined
        const samples = { reprieve: reprieve[figure], routed: routed[figure] }
        rows.push({ name: `${name}.${figure}`, label: `${outage.label}: ${label}`, samples, target })
      }
    }
    return rows
  },
}

export const outageAtTwoSizes: Measure = {
  columns: AT_TWO_SIZES,
  async run() {
    const usual = await rideOut('reprieve', OUTAGES.outage)
    const large = await rideOut('reprieve', { ...OUTAGES.outage, messages: 10 * MESSAGES })
    return rowsAtTwoSizes(usual, large, {
      requests: 'A 6-hour outage of 1,000 and 10,000 messages: AWS requests a message',
      cpu: 'CPU a message, with the local AWS in the same process, ms',
      minutes: 'Minutes from recovery until all are done',
    })
  },
}
