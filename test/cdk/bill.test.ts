import { readFileSync } from 'node:fs'
import { consumer } from 'sqs-reprieve'
import { startCloud } from 'sqs-reprieve/testing'
import { expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { entry, newReprieve } from './app.ts'
import { minutesInAlarm, publishedBy } from './cloudwatch.ts'
import { deployedResource, deployedResources } from './deployed.ts'

// US dollars in us-east-1, with no free tier.
const PRICES = { alarmMetric: 0.1, metric: 0.3, sqsRequest: 0.4e-6, readUnit: 0.125e-6 }
const HOURS_IN_A_MONTH = 730
// Lambda keeps five long polls of 20 seconds open on each queue.
const POLLS_AN_HOUR = 5 * 180
const HOUR = 3_600_000

const { stack, reprieve } = newReprieve()
const orders = reprieve.addConsumer('orders', { entry })
const resources = deployedResources(stack)
const alarm = (name) => deployedResource(orders.alarms[name], resources).Properties

async function started() {
  const handler = consumer({ schema: z.object({ id: z.string() }), handle: () => {} })
  const cloud = await startCloud({ consumers: { orders: { handler } } })
  onTestFinished(cloud.stop)
  return cloud
}

test('a consumer with traffic in every hour costs what the docs say, and at most $2.20 a month', async () => {
  const cloud = await started()
  // It has had a letter, long since settled.
  const id = await cloud.consumers.orders.send('not JSON')
  await cloud.advance('2h')
  await cloud.operate({ action: 'discard', ids: [id], reason: 'Junk' })
  await cloud.advance('3h')

  const start = cloud.now()
  const hours = 4
  for (let hour = 0; hour < hours; hour++) {
    await cloud.consumers.orders.send({ id: `${hour}` })
    await cloud.advance('1h')
  }
  // A metric is billed for each hour in which it has a value.
  const billed = publishedBy(cloud)
    .filter(({ at, dimensions }) => at >= start && dimensions.includes('Consumer=orders'))
    .map(({ MetricName, at }) => `${MetricName} ${Math.floor((at - start) / HOUR)}`)
  const alarmMetrics = Object.keys(orders.alarms).flatMap(
    (name) => alarm(name).Metrics?.filter((m) => m.MetricStat) ?? name,
  )
  // The replay function looks at every consumer each minute. A query of an index that finds nothing is half a unit.
  const before = cloud.requests().length
  await cloud.operate({ action: 'tick' })
  const reads = cloud
    .requests()
    .slice(before)
    .filter(({ service }) => service === 'dynamodb')
  const readUnits = reads.reduce((sum, { operation }) => sum + (operation === 'Query' ? 0.5 : 1), 0)
  const monthly =
    readUnits * 60 * HOURS_IN_A_MONTH * PRICES.readUnit +
    (new Set(billed).size / hours) * PRICES.metric +
    alarmMetrics.length * PRICES.alarmMetric +
    POLLS_AN_HOUR * HOURS_IN_A_MONTH * PRICES.sqsRequest

  expect(monthly).toBeLessThanOrEqual(2.2)
  expect(readFileSync('docs/reference/construct.md', 'utf8')).toContain(`**$${monthly.toFixed(2)} a month**`)
})

test('after a quiet time, a letter rings its alarm within the hour, and it stays on until the letter is settled', async () => {
  const cloud = await started()
  await cloud.advance('4h')
  const start = cloud.now()
  const id = await cloud.consumers.orders.send('not JSON')
  await cloud.advance('150m')
  // Looking and settling in one period leaves the count as that period's maximum.
  await cloud.operate({})
  await cloud.operate({ action: 'discard', ids: [id], reason: 'Junk' })
  await cloud.operate({})
  await cloud.advance('4h')

  const minutes = minutesInAlarm(alarm('unsettledLetters'), publishedBy(cloud), start, cloud.now())
  expect(minutes[0]).toBeLessThanOrEqual(61)
  expect(minutes.at(-1)).toBeGreaterThanOrEqual(150)
  expect(minutes.at(-1)).toBeLessThanOrEqual(181)
  expect(minutes).toHaveLength(minutes.at(-1) - minutes[0] + 1)
})
