import { afterAll, expect, test } from 'vitest'
import { seedThatCatches } from './mutant.ts'
import { MUTATIONS } from './mutations.ts'
import { play } from './play.ts'
import { stopDatabase } from './world/database.ts'

const MAX_SEEDS = 400

afterAll(stopDatabase)

test.for(MUTATIONS)('$breaks: the simulation notices if $how', async (mutation, { annotate }) => {
  const seed = await seedThatCatches(mutation, MAX_SEEDS)
  expect(seed, `None of ${MAX_SEEDS} seeds from ${mutation.seed} finds "${mutation.finds}"`).toBeDefined()
  expect((await play(seed)).findings, `Seed ${seed} fails with no mutation too`).toEqual([])
  if (seed !== mutation.seed) await annotate(`Seed ${seed} catches this now. Record it, to spare the search.`)
})
