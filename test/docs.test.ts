import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'

const pages = ['README.md', 'CHANGELOG.md', ...readdirSync('docs', { recursive: true }).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith('.md'))
  .map((page) => ({ page, text: readFileSync(page, 'utf8') }))

const ARCHITECTURE = 'docs/internals/architecture.md'

// Inside the repository, so that packages resolve.
const FOLDER = '.cache/docs'

function write(file, text) {
  mkdirSync(dirname(join(FOLDER, file)), { recursive: true })
  writeFileSync(join(FOLDER, file), text)
}

test('the code in the docs compiles', () => {
  rmSync(FOLDER, { recursive: true, force: true })
  const blocks = pages.flatMap(({ page, text }) =>
    Array.from(text.matchAll(/^```ts\n([\s\S]*?)^```/gm), ([, code], index) => {
      // A block that starts with its file's name can be imported by the others.
      const file = /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? `blocks/${page.replace(/\W/g, '-')}-${index + 1}.ts`
      return { file, code }
    }),
  )
  for (const { file, code } of blocks) write(file, code)
  write('package.json', '{ "type": "module" }')
  write('tsconfig.json', JSON.stringify({ extends: '../../tsconfig.json', include: ['**/*.ts'] }))

  const tsc = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', FOLDER], { encoding: 'utf8' })
  expect(blocks.length).toBeGreaterThan(10)
  expect([tsc.stdout, tsc.status]).toEqual(['', 0])
})

test('every link between pages leads somewhere', () => {
  const anchorsOf = (file) =>
    Array.from(readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const benchmark = { page: 'test/bench/README.md', text: readFileSync('test/bench/README.md', 'utf8') }
  const broken = [...pages, benchmark].flatMap(({ page, text }) =>
    Array.from(text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)).flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page
      return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : [`${page}: ${link}`]
    }),
  )
  expect(broken).toEqual([])
})

test('the README names every page for users, and the architecture page every other', () => {
  const isNamed = ({ page }) =>
    page.startsWith('docs/internals/') && page !== ARCHITECTURE
      ? readFileSync(ARCHITECTURE, 'utf8').includes(`(${page.slice('docs/internals/'.length)})`)
      : pages[0].text.includes(`(${page})`)
  expect(pages.slice(2).flatMap((each) => (isNamed(each) ? [] : each.page))).toEqual([])
})
