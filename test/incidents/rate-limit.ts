import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { DynamoDB } from '@aws-sdk/client-dynamodb'
import { TransientError } from 'sqs-reprieve'
import { onTestFinished, vi } from 'vitest'
import { MINUTE, SECOND } from '../../lib/settings.ts'
import { watch } from '../scenarios/scene.ts'

/** The recipe, as the docs have it. Inside the repository, so that packages resolve. */
async function loadRecipe() {
  const [code] = /\/\/ functions\/rate-limited\.ts.*?(?=^```)/ms.exec(readFileSync('docs/reference/recipes.md', 'utf8'))
  const file = resolve(`.cache/recipes/rate-limited-${process.pid}.ts`)
  mkdirSync(resolve(file, '..'), { recursive: true })
  writeFileSync(file, code)
  return (await import(file)).handler
}

/** One customer sends `count` messages at 500 a second. Ten seconds later another sends 40, and 20 more send one each. */
export async function flood(count: number) {
  const local = await watch(async (event, context) => (await recipe)(event, context))
  const recipe = loadRecipe()
  await new DynamoDB({ endpoint: local.endpoint }).createTable({
    TableName: 'rate-limits',
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: [{ AttributeName: 'key', KeyType: 'HASH' }],
    AttributeDefinitions: [{ AttributeName: 'key', AttributeType: 'S' }],
  })
  const accepted: Record<string, number[]> = {}
  let refusals = 0
  vi.spyOn(Date, 'now').mockImplementation(local.now)
  vi.stubGlobal('api', {
    async send({ customerId }) {
      accepted[customerId] ??= []
      if (accepted[customerId].at(-5) > local.now() - SECOND && ++refusals) throw new TransientError('429')
      accepted[customerId].push(local.now())
    },
  })
  onTestFinished(() => void [vi.restoreAllMocks(), vi.unstubAllGlobals()])

  const began = local.now()
  for (let sent = 1; sent <= count; sent++) {
    await local.send({ customerId: 'large', text: '' })
    if (sent % 50 === 0) await local.advance('100ms')
  }
  await local.advance('10s')
  const othersSentAt = local.now()
  for (let sent = 0; sent < 60; sent++)
    await local.send({ customerId: sent < 40 ? 'small' : `other-${sent}`, text: '' })
  await local.settle()
  return {
    done: Object.values(accepted).flat().length,
    refusals,
    minutes: (accepted.large.at(-1) - began) / MINUTE,
    otherSeconds: (accepted.small.at(-1) - othersSentAt) / SECOND,
    deferrals: local.statuses().filter((status) => status === 'deferred').length,
  }
}
