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
  scale: 'test/**/*.scale.test.ts',
  deploy: 'test/deploy/**/*.test.ts',
  package: 'test/package/**/*.test.ts',
  console: 'test/console/**/*.browser.test.ts',
}

const construct = 'test/cdk/**/*.test.ts'

const project = (name: string, test: object) => ({ extends: true as const, test: { name, ...test } })

export default defineConfig({
  resolve: { alias },
  test: {
    setupFiles: ['test/offline.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      project('default', { include: ['test/**/*.test.ts'], exclude: [construct, ...Object.values(tiers)] }),
      // Loading aws-cdk-lib takes longer than most of these tests, so they share a process.
      project('default-cdk', { include: [construct], isolate: false, setupFiles: ['test/cdk/clean-up.ts'] }),
      ...Object.entries(tiers).map(([name, files]) =>
        project(name, {
          include: [files],
          testTimeout: 900_000,
          hookTimeout: 900_000,
          expect: { poll: { timeout: 30_000 } },
        }),
      ),
    ],
  },
})
