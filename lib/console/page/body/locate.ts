import type { Node } from 'jsonc-parser'
import type { Issue } from '../../../message/invalid.ts'
import { treeOf } from '../../../operator/fix/json-text.ts'

export interface Mark {
  from: number
  to: number
  note: string
}

/** Where each issue is in the text. One about a missing field is put on the object that lacks it. */
export function locate(text: string, root: string[], issues: Issue[]): Mark[] {
  const tree = issues.length > 0 ? treeOf(text) : undefined
  if (!tree) return []
  return issues.map(({ path, message }) => {
    const { node, found } = follow(tree, [...root, ...(path === '(root)' ? [] : [path])].join('.'))
    const from = found && node.parent?.type === 'property' ? node.parent.offset : node.offset
    return { from, to: node.offset + (node.children ? 1 : node.length), note: found ? message : `${path}: ${message}` }
  })
}

/** A path's steps are joined by dots, and a name may hold dots of its own. */
function follow(node: Node, path: string): { node: Node; found: boolean } {
  if (path === '') return { node, found: true }
  let nearest = { node, found: false }
  // Of two fields with one name, JSON.parse keeps the last.
  for (const [index, child] of [...(node.children ?? []).entries()].reverse()) {
    const [key, value = child] = child.type === 'property' ? (child.children ?? []) : []
    const name = String(key ? key.value : index)
    if (path !== name && !path.startsWith(`${name}.`)) continue
    nearest = follow(value, path.slice(name.length + 1))
    if (nearest.found) break
  }
  return nearest
}
