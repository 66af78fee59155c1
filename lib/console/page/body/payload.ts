import { diff } from '@codemirror/merge'
import { findNodeAtLocation, type Node } from 'jsonc-parser'
import { isJson } from '../../../message/json.ts'
import { stepsOf, treeOf } from '../../../operator/fix/json-text.ts'
import type { LetterDetail } from '../../../operator/protocol.ts'
import { type Layout, layOut } from './layout.ts'

export interface BodyView extends Layout {
  /** The fields that lead to the payload within `text`. */
  root: string[]
}

// A diff of two large and unlike bodies gives up on detail rather than hold up typing.
export const DIFF_LIMITS = { scanLimit: 5000, timeout: 100 }

export function wholeView(body: string, payloadAt: string, original?: string): BodyView {
  return { ...layOut(body, original), root: stepsOf(payloadAt) }
}

/**
 * The JSON that an envelope holds as a string, as SNS's does, without the escapes. Nothing for any other body.
 * If `body` is a draft of an `original` that has such a string, its own need not be JSON yet.
 */
export function payloadView(body: string, payloadAt: string, original = body): BodyView | undefined {
  const found = firstString(body, payloadAt)
  const originalText = (original === body ? found : firstString(original, payloadAt))?.node.value
  if (!found || !isJson(originalText)) return undefined
  const { node, rest } = found
  const inner = payloadView(node.value, rest, originalText) ?? wholeView(node.value, rest, originalText)
  const [start, end] = [node.offset + 1, node.offset + node.length - 1]
  return {
    ...inner,
    restore: (edited) =>
      body.slice(0, start) + escapedLike(body.slice(start, end), node.value, inner.restore(edited)) + body.slice(end),
  }
}

/** The first string on the way to `pointer`, and the rest of the way. */
function firstString(body: string, pointer: string): { node: Node; rest: string } | undefined {
  let node = pointer ? treeOf(body) : undefined
  for (const [index, step] of stepsOf(pointer).entries()) {
    node = node && findNodeAtLocation(node, [node.type === 'array' ? Number(step) : step])
    if (node?.type !== 'string') continue
    const rest = pointer.split('/').toSpliced(1, index + 1)
    return { node, rest: rest.join('/') }
  }
  return undefined
}

/** `after` as the inside of a JSON string. What it shares with `before` keeps the escapes that it has in `escaped`. */
function escapedLike(escaped: string, before: string, after: string): string {
  if (after === before) return escaped
  const units = escaped.match(/\\u.{4}|\\?./gs) ?? []
  let text = ''
  let copied = 0
  for (const { fromA, toA, fromB, toB } of diff(before, after, DIFF_LIMITS)) {
    text += units.slice(copied, fromA).join('') + JSON.stringify(after.slice(fromB, toB)).slice(1, -1)
    copied = toA
  }
  return text + units.slice(copied).join('')
}

/** The original and a draft, shown alike: as their payloads if both have one, unless the `whole` is asked for. */
export function sidesOf({ body, payloadAt }: Pick<LetterDetail, 'body' | 'payloadAt'>, draft: string, whole: boolean) {
  const payloads = { original: payloadView(body, payloadAt), view: payloadView(draft, payloadAt, body) }
  const hasPayload = !!payloads.original && !!payloads.view
  const shown = hasPayload && !whole ? payloads : undefined
  const original = shown?.original ?? wholeView(body, payloadAt)
  const view = draft === body ? original : (shown?.view ?? wholeView(draft, payloadAt, body))
  return { original, view, hasPayload }
}
