import type { AwsRequest } from '../../../lib/aws/transport.ts'
import { createWorld, type World } from '../../../lib/local/aws/world.ts'
import { tableDefinition } from '../../../lib/local/deployment.ts'
import { TABLE } from '../../../lib/settings.ts'
import type { Random } from './random.ts'
import { skipEmptyPartitions } from './shortcuts.ts'

/** Answers queries of an index from a copy of the table, which each write reaches up to `maxLagMs` late. */
export function withLaggingIndexes(world: World, TableName: string, maxLagMs: number, random: Random) {
  const copy = createWorld()
  copy.dynamodb.operations.CreateTable(tableDefinition(TableName))
  skipEmptyPartitions(copy)
  const arrivals = new Map<string, number>()
  let underWay: { Item: object; arrivesAt: number }[] = []

  function follow(Item): void {
    const pk = Item?.[TABLE.partitionKey].S
    if (!Item || !(arrivals.has(pk) || TABLE.indexes.some(({ partitionKey }) => partitionKey in Item))) return
    // The writes to one item keep their order.
    const arrivesAt = Math.max(arrivals.get(pk) ?? 0, world.now() + random.between(0, maxLagMs))
    arrivals.set(pk, arrivesAt)
    underWay.push({ Item, arrivesAt })
  }

  function catchUp(): void {
    const arrived = underWay.filter(({ arrivesAt }) => arrivesAt <= world.now())
    underWay = underWay.filter(({ arrivesAt }) => arrivesAt > world.now())
    for (const { Item } of arrived) copy.dynamodb.operations.PutItem({ TableName, Item })
  }

  return async (request: AwsRequest) => {
    const input = Object(request.input)
    if (input.IndexName) {
      catchUp()
      return copy.send(request)
    }
    const output = await world.send(request)
    if (request.operation === 'PutItem') follow(input.Item)
    if (request.operation === 'UpdateItem') follow(Object(output).Attributes)
    return output
  }
}
