import { type Node, type ParseErrorCode, printParseErrorCode, visit } from 'jsonc-parser'
import type { Issue } from '../../../message/invalid.ts'
import { isJson } from '../../../message/json.ts'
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

/** Where a text first stops being JSON. The browser's own error often gives no place. */
export function syntaxErrorIn(text: string): Mark | undefined {
  if (isJson(text)) return undefined
  let fault: Mark | undefined
  function onError(code: ParseErrorCode, from: number, length: number) {
    const words = printParseErrorCode(code).replace(/\B[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
    fault ??= { from, to: from + length, note: words }
  }
  try {
    visit(text, { onError }, { disallowComments: true })
  } catch {
    // The parser recurses, and has run out of stack.
  }
  return fault ?? { from: 0, to: 0, note: 'This is not JSON' }
}
