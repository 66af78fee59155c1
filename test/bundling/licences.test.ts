import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { licencesOf } from '../../lib/bundling/licences.ts'
import { scratchProjects } from './projects.ts'

const { project } = scratchProjects()

/** `packages` has the files of each package, by its folder under node_modules. */
function licencesIn(packages) {
  const files = Object.entries(packages).flatMap(([folder, { manifest, ...rest }]) =>
    Object.entries({ 'package.json': JSON.stringify(manifest), ...rest }).map(([name, text]) => [
      `node_modules/${folder}/${name}`,
      text,
    ]),
  )
  const root = dirname(project({ 'own.ts': '', ...Object.fromEntries(files) }))
  return licencesOf(['own.ts', ...Object.keys(packages).map((folder) => `node_modules/${folder}/index.js`)], root)
}

test('each version of a package is listed once, with every licence and notice that it ships', () => {
  const first = { manifest: { version: '1.0.0', license: 'ISC' }, LICENSE: 'Old terms' }
  const second = { manifest: { version: '2.0.0', license: 'MIT' }, 'LICENSE.md': 'New terms', NOTICE: 'Thanks' }
  expect(licencesIn({ both: second, 'a/node_modules/both': first, 'b/node_modules/both': first })).toBe(
    '=== both ===\nVersion: 1.0.0\nLicence: ISC\n\nOld terms\n\n' +
      '=== both ===\nVersion: 2.0.0\nLicence: MIT\n\nNew terms\n\nThanks\n',
  )
})

test.each([
  ['lazy', /Version: 1\.\d+\.\d+\nLicence: MIT\n.*Peteris Krumins.*Permission is hereby granted/s],
  ['@middy/core', /Licence: MIT\n.*Copyright \(c\) 2017.*Permission is hereby granted/s],
  ['@aws-sdk/nested-clients', /Licence: Apache-2.0\n.*TERMS AND CONDITIONS FOR USE.*END OF TERMS/s],
])('%s, which only names its licence, gets the standard text', (name, text) => {
  expect(licencesOf([`node_modules/${name}/index.js`], '.')).toMatch(text)
})

test.each([{}, { license: 'WTFPL' }])(
  'a package with no licence text and the manifest %j fails the build',
  (manifest) => {
    expect(() => licencesIn({ bare: { manifest } })).toThrow(/bare is bundled, but has no licence text/)
  },
)
