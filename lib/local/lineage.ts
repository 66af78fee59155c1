import { randomBytes } from 'node:crypto'
import { md5 } from './aws/sqs-rules.ts'
import { functionError } from './function.ts'

const MAX_INVOCATIONS = 16

/**
 * The trace header of an invocation, given those of its messages. It counts how often each function has run in this
 * chain of sends, and Lambda refuses to go on past 16. How AWS merges a batch is not documented: here the highest wins.
 */
export function nextTraceHeader(functionName: string, headers: (string | undefined)[], now: number): string {
  const counts = new Map<string, number>()
  for (const header of headers) {
    const lineage = /Lineage=([^;]*)/.exec(header ?? '')?.[1] ?? ''
    for (const [, hash = '', count] of lineage.matchAll(/([\da-f]{8}):(\d+)/g)) {
      counts.set(hash, Math.max(counts.get(hash) ?? 0, Number(count)))
    }
  }
  const own = md5(functionName).slice(0, 8)
  const before = (counts.get(own) ?? -1) + 1
  if (before >= MAX_INVOCATIONS) {
    const message = `Lambda stopped ${functionName}: it has run ${MAX_INVOCATIONS} times in one chain of sends.`
    throw functionError('RecursiveInvocationException', message)
  }
  counts.set(own, before)
  const seconds = Math.floor(now / 1000).toString(16)
  const lineage = [...counts].map((pair) => pair.join(':')).join('|')
  return `Root=1-${seconds.padStart(8, '0')}-${randomBytes(12).toString('hex')};Sampled=0;Lineage=${lineage}`
}
