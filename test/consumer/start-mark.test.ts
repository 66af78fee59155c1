import { expect, onTestFinished, test } from 'vitest'
import * as z from 'zod'
import { nextStep } from '../../lib/consumer/recover/next-step.ts'
import { consumer, TransientError } from '../../lib/index.ts'
import { startLocal } from '../../lib/local/index.ts'

test('a start mark whose answer was lost is cleared, and is not taken for a crash', async () => {
  const attempts: number[] = []
  const local = await startLocal(
    consumer({
      schema: z.object({}),
      policy: { transient: { wait: '10s' }, crashed: { attempts: 1 } },
      handle(_event, { attempt }) {
        if (attempts.push(attempt) === 1) throw new TransientError('Try again')
      },
    }),
  )
  onTestFinished(() => local.stop())
  await local.send({})
  await local.advance('1s')

  local.inject({ kind: 'lose-response', when: ({ operation }) => operation === 'PutItem', times: 3 })
  // So that it comes back only after the mark has lapsed, as it would behind a backlog.
  local.inject({ kind: 'fail-entry', times: 1 })
  await local.settle()

  expect(await local.deadLetterQueue()).toEqual([])
  expect(attempts).toEqual([1, 2])
})

test('a mark that has expired shows a crash only if it was set alone', () => {
  const stepAfter = (alone: boolean) => {
    const row = { revision: 'r', generation: 0, mark: { alone, until: 1, deliveryId: 'a', receiveCount: 2 } }
    return nextStep({ row, delivery: { id: 'a', receiveCount: 3 }, generation: 0, redelivered: true }, 2)
  }
  expect(stepAfter(true)).toEqual({ step: 'crashed' })
  expect(stepAfter(false)).toEqual({ step: 'run', alone: true })
})
