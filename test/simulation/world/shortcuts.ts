/** Ways to spend less time in dynalite. Neither changes an answer. */

import parser from 'dynalite/db/conditionParser.js'
import type { World } from '../../../lib/local/aws/world.ts'
import { TABLE } from '../../../lib/settings.ts'

/** Most queries are of a shard that nothing was ever written to. */
export function skipEmptyPartitions({ dynamodb: { operations } }: World): void {
  const { PutItem, Query } = operations
  const used = new Set<string>()
  operations.PutItem = (input) => {
    for (const { partitionKey } of TABLE.indexes) used.add(input.Item[partitionKey]?.S)
    return PutItem(input)
  }
  operations.Query = (input) => {
    const [, partition] = /= (:\w+)/.exec(input.KeyConditionExpression)
    return used.has(input.ExpressionAttributeValues[partition].S) ? Query(input) : Promise.resolve({ Items: [] })
  }
}

const { parse } = parser
const trees = new Map<string, { tree: unknown; names: string[]; values: Map<object, string> }>()

/** The product has a few dozen conditions, and dynalite's parser is slow. Each is parsed once, then given its new values. */
parser.parse = (expression: string, { context }) => {
  const { attrNames = {}, attrVals = {}, unusedAttrNames, unusedAttrVals } = context
  // The parser checks the types of operands, and that the bounds of a range are in order.
  if (expression.includes('BETWEEN')) return parse(expression, { context })
  const key = JSON.stringify([expression, attrNames, Object.values(attrVals).map((value) => Object.keys(value))])
  if (!trees.has(key)) {
    const used = (sign: string) => expression.match(new RegExp(`${sign}\\w+`, 'g')) ?? []
    const values = new Map(used(':').map((name) => [attrVals[name], name]))
    trees.set(key, { tree: parse(expression, { context }), names: used('#'), values })
  }
  const { tree, names, values } = trees.get(key)
  for (const name of names) delete unusedAttrNames[name]
  for (const name of values.values()) delete unusedAttrVals[name]

  function filledIn(node) {
    if (Object(node) !== node) return node
    if (values.has(node)) return attrVals[values.get(node)]
    if (Array.isArray(node)) return node.map(filledIn)
    return Object.fromEntries(Object.entries(node).map(([name, child]) => [name, filledIn(child)]))
  }
  return filledIn(tree)
}
