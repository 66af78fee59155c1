import { CfnParameter } from 'aws-cdk-lib'
import { describe, expect, test } from 'vitest'
import { entry, newReprieve, ownFunction, resourceOf } from './app.ts'

describe("a mapping's maximum concurrency", () => {
  const limitOf = (consumer) => resourceOf(consumer.mapping).Properties.ScalingConfig.MaximumConcurrency
  const limitBeside = (reservedConcurrentExecutions, maxConcurrency?) => {
    const { stack, reprieve } = newReprieve()
    const handler = ownFunction(stack, { reservedConcurrentExecutions })
    return limitOf(reprieve.addConsumer('orders', { handler, maxConcurrency }))
  }

  test.each([
    { reserved: 50, given: undefined, limit: 10 },
    { reserved: 5, given: undefined, limit: 5 },
    { reserved: 2, given: undefined, limit: 2 },
    { reserved: 1, given: undefined, limit: undefined },
    { reserved: 0, given: undefined, limit: undefined },
    { reserved: 50, given: 50, limit: 50 },
  ])('is $limit when the function reserves $reserved and maxConcurrency is $given', ({ reserved, given, limit }) => {
    expect(limitBeside(reserved, given)).toBe(limit)
  })

  test.each([
    [5, 6, /maxConcurrency is 6.*reserved concurrency of 5.*Leave maxConcurrency out, or reserve 6/],
    [0, 2, /maxConcurrency is 2.*reserved concurrency of 0/],
  ])('is refused when the function reserves %i and maxConcurrency is %i', (reserved, given, error) => {
    expect(() => limitBeside(reserved, given)).toThrow(error)
  })

  test.each([
    ['property', (resource) => Object.assign(resource, { reservedConcurrentExecutions: 3 })],
    ['raw override', (resource) => resource.addPropertyOverride('ReservedConcurrentExecutions', 3)],
  ])('follows a reservation that is made afterwards, as a %s', (_, reserve) => {
    const orders = newReprieve().reprieve.addConsumer('orders', { entry })
    reserve(orders.handler.node.defaultChild)
    expect(limitOf(orders)).toBe(3)
  })

  test('is left as it is beside a reservation that only CloudFormation knows', () => {
    const { stack, reprieve } = newReprieve()
    const reservedConcurrentExecutions = new CfnParameter(stack, 'Reserved', { type: 'Number' }).valueAsNumber
    const [orders, refunds] = [undefined, 20].map((maxConcurrency, index) => {
      const handler = ownFunction(stack, { reservedConcurrentExecutions }, `Own${index}`)
      return reprieve.addConsumer(`consumer${index}`, { handler, maxConcurrency })
    })
    expect([limitOf(orders), limitOf(refunds)]).toEqual([10, 20])
  })
})

describe('warmThroughput', () => {
  const warmthOf = (props) => {
    const table = resourceOf(newReprieve(props).reprieve.table).Properties
    return [table, ...table.GlobalSecondaryIndexes].map(({ WarmThroughput }) => WarmThroughput)
  }

  test('warms the table and every index, and nothing is warmed without it', () => {
    const warm = warmthOf({ warmThroughput: { writeUnitsPerSecond: 10_000 } })
    expect(warm).toEqual(Array(4).fill({ WriteUnitsPerSecond: 10_000 }))
    expect(warmthOf({})).toEqual(Array(4).fill(undefined))
  })

  test.each([{}, { readUnitsPerSecond: undefined }])('of %o is left out of the template', (warmThroughput) => {
    expect(warmthOf({ warmThroughput })).toEqual(Array(4).fill(undefined))
  })

  test.each([
    [{ writeUnitsPerSecond: 1000 }, /writeUnitsPerSecond is 1000.*4000 or more/],
    [{ readUnitsPerSecond: 12_000.5 }, /readUnitsPerSecond is 12000.5.*whole number/],
    [{ writeUnits: 10_000 }, /Did you mean "writeUnitsPerSecond"/],
    [10_000, /warmThroughput must be an object/],
  ])('of %j is refused', (warmThroughput, error) => {
    expect(() => newReprieve({ warmThroughput })).toThrow(error)
  })
})
