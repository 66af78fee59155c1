import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { classify } from '../../lib/policy/classify.ts'
import { readShapes } from './shapes.ts'

/**
 * These measure the rules on clients that they were not written for, so never change a rule to fit one. To fit a
 * client, move its lines to client-errors.jsonl, and gather another client's once the rules are frozen again.
 *
 * `temporary` is model-labelled. As in the policy, refused credentials count as temporary. A plan's spent quota does not.
 * JavaScript's own errors, and those whose cause a report left unclear, were left out. Some wordings of Vitess, Plaid
 * and Service Bus were quoted from another client of the same server.
 */
const unseen = readShapes('unseen-errors.jsonl')
const clientsOf = (shapes) => new Set(shapes.map(({ client }) => client))

function scoreOn(temporary: boolean): string {
  const shapes = unseen.filter((shape) => shape.temporary === temporary)
  const right = shapes.filter(({ error }) => (classify(error, 0).class !== 'unknown') === temporary)
  return `${right.length} of ${shapes.length}`
}

test('the docs give the score that the rules get on clients that they were not fitted to', () => {
  const docs = readFileSync(new URL('../../docs/reference/policy.md', import.meta.url), 'utf8')
  expect(docs).toContain(`${unseen.length} errors of ${clientsOf(unseen).size} such clients`)
  expect(docs).toContain(`| Temporary, so \`locked\` or \`transient\` | ${scoreOn(true)} |`)
  expect(docs).toContain(`| Permanent, so \`unknown\` | ${scoreOn(false)} |`)
})

test('none of those clients is among the fitted ones', () => {
  const fitted = clientsOf(readShapes('client-errors.jsonl'))
  expect([...clientsOf(unseen)].filter((client) => fitted.has(client))).toEqual([])
})
