import { isDeepStrictEqual } from 'node:util'
import type { Node } from 'jsonc-parser'
import { MAX_MESSAGE_BYTES } from '../../message/message.ts'
import { BASE64_PAYLOAD } from '../../message/payload-pointer.ts'
import {
  added,
  existing,
  INSIDE,
  locate,
  PatchError,
  removed,
  replaced,
  type Step,
  stepsOf,
  textOf,
} from './json-text.ts'

/** An operation of RFC 6902. */
export interface Operation {
  op: 'add' | 'remove' | 'replace' | 'move' | 'copy' | 'test'
  path: string
  from: string
  /** As JSON text, so that no number is rounded. */
  value: string
}

/** `root` is a JSON Pointer to where the operations' paths start. Throws a `PatchError` if one does not apply. */
export function applyPatch(body: string, operations: Operation[], root = ''): string {
  if (root.includes(BASE64_PAYLOAD)) return applyInsideBase64(body, operations, root)
  const start: Step[] = root ? [...stepsOf(root), INSIDE] : []
  return operations.reduce((document, operation) => {
    try {
      const patched = apply(document, operation, (pointer) => [...start, ...stepsOf(pointer)])
      if (Buffer.byteLength(patched) > MAX_MESSAGE_BYTES) throw new PatchError('the body would be over 1 MiB')
      return patched
    } catch (error) {
      if (!(error instanceof PatchError)) throw error
      const origin = root && ` (paths start at ${root})`
      throw new PatchError(`Cannot ${operation.op} "${operation.path}"${origin}: ${error.message}.`)
    }
  }, body)
}

function applyInsideBase64(body: string, operations: Operation[], root: string): string {
  const path = root.slice(0, root.indexOf(BASE64_PAYLOAD) + BASE64_PAYLOAD.length)
  const place = locate(body, stepsOf(path))
  const payload = applyPatch(
    Buffer.from(existing(place).value, 'base64').toString(),
    operations,
    root.slice(path.length),
  )
  const value = JSON.stringify(Buffer.from(payload).toString('base64'))
  return applyPatch(body, [{ op: 'replace', path, from: '', value }])
}

function apply(document: string, { op, path, from, value }: Operation, stepsTo: (pointer: string) => Step[]): string {
  const valueAt = (pointer: string) => {
    const place = locate(document, stepsTo(pointer))
    return textOf(place.text, existing(place))
  }
  switch (op) {
    case 'add':
      return added(locate(document, stepsTo(path)), value)
    case 'replace':
      return replaced(locate(document, stepsTo(path)), value)
    case 'remove':
      return without(document, stepsTo(path))
    case 'copy':
      return added(locate(document, stepsTo(path)), valueAt(from))
    case 'move': {
      const moved = valueAt(from)
      if (path.startsWith(`${from}/`)) throw new PatchError('a value cannot be moved into itself')
      return from === path ? document : added(locate(without(document, stepsTo(from)), stepsTo(path)), moved)
    }
    case 'test':
      if (isDeepStrictEqual(meaningOf(valueAt(path)), meaningOf(value))) return document
      throw new PatchError('it has another value')
  }
}

function without(document: string, steps: Step[]): string {
  const place = locate(document, steps)
  const rest = removed(place)
  // With a repeated key, an earlier value would take the place of the one removed.
  if (place.container?.type === 'object' && locate(rest, steps).node) throw new PatchError(`"${place.key}" is repeated`)
  return rest
}

/** The value, with whole numbers exact. */
function meaningOf(text: string, node: Node = existing(locate(text, []))): unknown {
  const children = node.children ?? []
  if (node.type === 'object') {
    return new Map(children.map(({ children: [key, value] = [] }) => [key?.value, value && meaningOf(text, value)]))
  }
  if (node.type === 'array') return children.map((child) => meaningOf(text, child))
  if (!Number.isInteger(node.value)) return node.value
  return BigInt(/^-?\d+$/.test(textOf(text, node)) ? textOf(text, node) : node.value)
}
