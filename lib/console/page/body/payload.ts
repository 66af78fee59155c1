import { diff } from '@codemirror/merge'
import { findNodeAtLocation } from 'jsonc-parser'
import { treeOf } from '../../../dead-letters/fix/json-text.ts'
import type { LetterDetail } from '../../../dead-letters/protocol.ts'
import { isJson } from '../../../message/is-json.ts'
import { type Layout, layOut } from './layout.ts'

export interface BodyView extends Layout {
  /** The fields that lead to the payload within `text`. */
  root: string[]
}

// A diff of two large and unlike bodies gives up on detail rather than hold up typing.
export const DIFF_LIMITS = { scanLimit: 5000, timeout: 100 }

const stepsOf = (pointer: string) => pointer.split('/').slice(1)

export function wholeView(body: string, payloadAt: string, original?: string): BodyView {
  return { ...layOut(body, original), root: stepsOf(payloadAt) }
}

/**
 * A payload that its envelope holds as a string, as SNS's does, without the escapes. Nothing for any other body.
 * If `body` is a draft of an `original` that has such a payload, its own need not be JSON yet.
 */
export function payloadView(body: string, payloadAt: string, original = body): BodyView | undefined {
  const node = stringAt(body, payloadAt)
  const originalPayload = (original === body ? node : stringAt(original, payloadAt))?.value
  if (!node || !isJson(originalPayload)) return undefined
  const { text, restore } = layOut(node.value, originalPayload)
  const [start, end] = [node.offset + 1, node.offset + node.length - 1]
  return {
    text,
    root: [],
    restore: (edited) =>
      body.slice(0, start) + escapedLike(body.slice(start, end), node.value, restore(edited)) + body.slice(end),
  }
}

function stringAt(body: string, pointer: string) {
  const tree = pointer ? treeOf(body) : undefined
  const node = tree && findNodeAtLocation(tree, stepsOf(pointer))
  return node?.type === 'string' ? node : undefined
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
