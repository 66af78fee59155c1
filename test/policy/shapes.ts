import { readFileSync } from 'node:fs'

/** The lines of a file beside this one. `$class` makes an object an error, whose constructor has that name. */
export function readShapes(file: string) {
  const lines = readFileSync(new URL(file, import.meta.url), 'utf8')
    .trim()
    .split('\n')
  return lines.map((line) => JSON.parse(line, revive))
}

function revive(_, value) {
  if (!value?.$class) return value
  const { $class, ...fields } = value
  const Class = Object.defineProperty(class extends Error {}, 'name', { value: $class })
  return Object.assign(new Class(), fields)
}
