/** Finds and changes values in JSON text without parsing it to objects, so that all else stays as it was written. */
import { type Edit, type Node, parseTree } from 'jsonc-parser'

/** A key, an index, or `INSIDE`: the JSON that a string holds. A key or index after a string implies `INSIDE`. */
export type Step = string | typeof INSIDE
export const INSIDE = Symbol('inside')

/** Where a path ends. */
export interface Place {
  /** The innermost JSON text, to which the nodes' offsets refer. */
  text: string
  /** Absent at the root. */
  container?: Node
  key: string
  /** Absent if nothing is there yet. */
  node?: Node
  /** The whole document after an edit of `text`. */
  edited(edit: Edit): string
}

export class PatchError extends Error {}

export function stepsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
}

export function treeOf(text: string): Node | undefined {
  try {
    // parseTree forgives what a consumer would not, and both give up on very deep nesting.
    JSON.parse(text)
    return parseTree(text)
  } catch {
    return undefined
  }
}

export function locate(document: string, steps: Step[]): Place {
  const root = treeOf(document)
  if (!root) throw new PatchError('the body is not JSON, so send a whole new "body" instead')
  let place: Place = { text: document, key: '', node: root, edited: (edit) => spliced(document, edit) }
  for (const step of steps) {
    if (place.node?.type === 'string') place = inside(place, place.node)
    if (step === INSIDE) continue
    const container = place.node
    if (!container) throw new PatchError(`there is no "${place.key}"`)
    if (!container.children) throw new PatchError(`${nameOf(place)} is neither an object nor an array`)
    place = { ...place, container, key: step, node: childOf(container, step) }
  }
  return place
}

function nameOf({ container, key }: Place): string {
  return container ? `"${key}"` : 'the payload'
}

function inside(outer: Place, string: Node): Place {
  const text: string = string.value
  const node = treeOf(text)
  if (!node) throw new PatchError(`${nameOf(outer)} is a string that does not hold JSON`)
  const offsetOf = (index: number) => {
    let offset = string.offset + 1
    for (let passed = 0; passed < index; passed++) {
      const escapeLength = outer.text[offset + 1] === 'u' ? 6 : 2
      offset += outer.text[offset] === '\\' ? escapeLength : 1
    }
    return offset
  }
  const edited = ({ offset, length, content }: Edit) =>
    outer.edited(between(offsetOf(offset), offsetOf(offset + length), JSON.stringify(content).slice(1, -1)))
  return { text, key: '', node, edited }
}

function childOf({ type, children = [] }: Node, key: string): Node | undefined {
  if (type === 'array') return children[indexIn(key)]
  // Of a repeated key, JSON.parse keeps the last.
  return children.findLast((property) => property.children?.[0]?.value === key)?.children?.[1]
}

function indexIn(key: string): number {
  return /^(0|[1-9]\d*)$/.test(key) ? Number(key) : Number.NaN
}

export function textOf(text: string, { offset, length }: Node): string {
  return text.slice(offset, offset + length)
}

export function existing(place: Place): Node {
  if (!place.node) throw new PatchError(`there is no "${place.key}"`)
  return place.node
}

export function replaced(place: Place, value: string): string {
  const { offset, length } = existing(place)
  return place.edited({ offset, length, content: value })
}

export function added(place: Place, value: string): string {
  const { text, container, key, node } = place
  if (!container || (node && container.type === 'object')) return replaced(place, value)
  const members = container.children ?? []
  if (container.type === 'array' && key !== '-' && !(indexIn(key) <= members.length)) {
    throw new PatchError(`"${key}" is not a place in an array of ${members.length}`)
  }
  const member = container.type === 'array' ? value : `${JSON.stringify(key)}:${value}`
  const last = members.at(-1)
  if (!last) return place.edited({ offset: container.offset + 1, length: 0, content: member })
  const indent = text.slice(text.slice(0, last.offset).trimEnd().length, last.offset)
  if (node) return place.edited({ offset: node.offset, length: 0, content: `${member},${indent}` })
  return place.edited({ offset: endOf(last), length: 0, content: `,${indent}${member}` })
}

export function removed(place: Place): string {
  const node = existing(place)
  if (!place.container) throw new PatchError('the whole payload cannot be removed')
  const member = node.parent?.type === 'property' ? node.parent : node
  const members = place.container.children ?? []
  const index = members.indexOf(member)
  const [before, after] = [members[index - 1], members[index + 1]]
  if (after) return place.edited(between(member.offset, after.offset))
  return place.edited(between(before ? endOf(before) : member.offset, endOf(member)))
}

function endOf({ offset, length }: Node): number {
  return offset + length
}

function between(start: number, end: number, content = ''): Edit {
  return { offset: start, length: end - start, content }
}

function spliced(text: string, { offset, length, content }: Edit): string {
  return text.slice(0, offset) + content + text.slice(offset + length)
}
