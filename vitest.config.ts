import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import tsconfig from './tsconfig.json' with { type: 'json' }

const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [path]]) => ({
  find: new RegExp(`^${name}$`),
  replacement: fileURLToPath(new URL(path, import.meta.url)),
}))

// Tiers that need more than Node, or more than a few seconds. Each has an `npm run test:<tier>`.
const tiers = {
  postgres: 'test/**/*.postgres.test.ts',
  scale: [
    'test/**/*.scale.test.ts',
    // These bundle, start the command, wait for real processes to hang and die, or play a whole deployment many times over.
    'test/scenarios/{blocked-group,crashes}.test.ts',
    'test/operator/{bulk,checking,confirming,crashes,erasing,erasing-histories,receipts,scopes,unsent-events}.test.ts',
    'test/cli/{attach,bundling,console,dev,doctor,incidents,init,input,letters,privacy,redeploy,run,runbook}.test.ts',
    'test/bundling/{bundle,frames}.test.ts',
    'test/bench/rig.test.ts',
    'test/cdk/example.test.ts',
    'test/local/child.test.ts',
    'test/functions/tour.test.ts',
    'test/upgrade/{bigger-shop,upgrade}.test.ts',
    // These play hours of ticks.
    'test/incidents/{after-deploy,incidents,many-customers,quiet-queues,rate-limit,retry-and-give-up}.test.ts',
    'test/notices/{causes,channels,incidents}.test.ts',
    'test/operator/{looking,pausing,watched-sends,watching}.test.ts',
    'test/cdk/ringing.test.ts',
    // The IAM simulator takes ten seconds to load.
    'test/cdk/least-privilege.test.ts',
  ],
  deploy: 'test/deploy/**/*.test.ts',
  package: 'test/package/**/*.test.ts',
  console: 'test/console/**/*.browser.test.ts',
}

const construct = 'test/cdk/**/*.test.ts'
// These load modules afresh, or with settings of their own.
const isolated = ['test/functions/{database,product-listing}.test.ts', 'test/local/kit.test.ts']

const project = (name: string, test: object) => ({ extends: true as const, test: { name, ...test } })

// Many tests wait for a real timeout, so even two cores have room for three at once.
const maxWorkers = Math.max(3, availableParallelism() - 1)
const quick = (name: string, test: object) => project(name, { maxWorkers, sequence: { groupOrder: 1 }, ...test })

export default defineConfig({
  resolve: { alias },
  test: {
    setupFiles: ['test/offline.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      // Loading the kit or aws-cdk-lib takes longer than most test files, so those files share their processes.
      quick('default', {
        include: ['test/**/*.test.ts'],
        exclude: [construct, ...isolated, ...Object.values(tiers).flat()],
        isolate: false,
      }),
      quick('default-cdk', {
        include: [construct],
        exclude: tiers.scale,
        isolate: false,
        setupFiles: ['test/cdk/clean-up.ts'],
      }),
      quick('default-isolated', { include: isolated }),
      ...Object.entries(tiers).map(([name, files]) =>
        project(name, {
          include: [files].flat(),
          testTimeout: 900_000,
          hookTimeout: 900_000,
          expect: { poll: { timeout: 30_000 } },
          // A browser test mostly waits for the page's next refresh.
          ...(name === 'console' && { maxWorkers, sequence: { groupOrder: 2 } }),
        }),
      ),
    ],
  },
})
