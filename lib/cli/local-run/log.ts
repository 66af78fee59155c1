import type { Outcome } from '../../consumer/outcome.ts'
import type { LocalEvent } from '../../local/index.ts'
import type { FailureClass } from '../../policy/classes.ts'

/** The line that a consumer logs for each outcome. */
export interface OutcomeLine {
  messageId: string
  status: Outcome['status']
  subject?: string
  attempt: number
  class?: FailureClass
  why?: string
  error?: string
  paths?: string[]
}

/** What a consumer's log line is: an outcome, or something else that a developer should see. Metrics are neither. */
export function readLog(event: LocalEvent): { outcome?: OutcomeLine; printed?: string } {
  if (event.type !== 'log' || '_aws' in event.line) return {}
  const { line, text } = event
  if (line.message === 'Invoke Error') return { printed: `${line.errorType}: ${line.errorMessage}` }
  if (!event.consumer || line.consumer !== event.consumer || line.message !== `Message ${line.status}`) {
    return { printed: text }
  }
  // Its first fields have shown that the consumer's reporter wrote it.
  return { outcome: line as unknown as OutcomeLine }
}
