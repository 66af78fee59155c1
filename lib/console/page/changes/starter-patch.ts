import { distance } from 'fastest-levenshtein'
import { isObject, parsed } from '../../../message/json.ts'
import type { LetterDetail } from '../../../operator/protocol.ts'

/** A failing field that a letter lacks, and the fields beside it that it may have been renamed to. */
export interface MissingField {
  path: string
  siblings: string[]
  /** The sibling with much the same name, if there is one. */
  likeliest?: string
}

const stepsOf = (path: string) => (path && path !== '(root)' ? path.split('.') : ['field'])
const pointerTo = (steps: string[]) =>
  JSON.stringify(steps.map((step) => `/${step.replaceAll('~', '~0').replaceAll('/', '~1')}`).join(''))

/** With `from`, it moves that sibling to `path`. Without, it lacks its value, so that it cannot be sent unread. */
export function starterPatch(path = '', from?: string): string {
  const steps = stepsOf(path)
  // `add` also replaces a field that is there, but in an array it would insert.
  const sets = /^\d+$/.test(steps.at(-1) ?? '') ? 'replace' : 'add'
  const lines =
    from === undefined
      ? [`"op": "${sets}"`, `"path": ${pointerTo(steps)}`, '"value": ']
      : ['"op": "move"', `"from": ${pointerTo(steps.with(-1, from))}`, `"path": ${pointerTo(steps)}`]
  return `[\n  {\n    ${lines.join(',\n    ')}\n  }\n]`
}

export function missingFieldOf(
  letter: Pick<LetterDetail, 'body' | 'editedBody' | 'payloadAt' | 'paths'>,
): MissingField | undefined {
  const [path] = letter.paths ?? []
  if (!path || path === '(root)') return undefined
  const steps = [...letter.payloadAt.split('/').slice(1), ...stepsOf(path)]
  const name = steps.pop() ?? ''
  const opened = (value: unknown) => (typeof value === 'string' ? parsed(value) : value)
  const parent = steps.reduce((value, step) => opened(Object(value)[step]), opened(letter.editedBody ?? letter.body))
  if (!isObject(parent) || Object.hasOwn(parent, name)) return undefined
  const siblings = Object.keys(parent).sort((a, b) => difference(name, a) - difference(name, b))
  const likeliest = siblings.find((sibling) => difference(name, sibling) <= 0.25)
  return siblings.length > 0 ? { path, siblings: siblings.slice(0, 50), likeliest } : undefined
}

/** From 0, for `orderId` and `order_id`, to 1. A name within the other, as `total` in `totalCents`, counts as near. */
function difference(...names: [string, string]): number {
  const plain = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '')
  const [short = '', long = ''] = names.map((name) => plain(name.slice(0, 100))).sort((a, b) => a.length - b.length)
  const share = distance(short, long) / Math.max(long.length, 1)
  return short.length > 3 && long.includes(short) ? share / 4 : share
}
