import type { AwsRequest } from '../../../lib/aws/transport.ts'
import type { AwsEvent } from '../../../lib/local/aws/account.ts'
import type { OperatorCall } from '../journal.ts'
import type { Process } from '../world/process.ts'

/** One SQS message, by the id that SQS gave it. */
export interface SqsMessage {
  id: string
  body: string
  /** A `copy` is what the consumer put in the DLQ itself. */
  from: 'producer' | 'replay' | 'copy'
  /** When it reached the DLQ. */
  diedAt?: number
  handled?: true
  /** For a replay: when a letter's row first held its id. */
  recordedAt?: number
}

/** What passed through a watched queue and its DLQ, and what operators asked for. */
export function createWatchedJournal(now: () => number, trace: (...words: unknown[]) => void) {
  const messages = new Map<string, SqsMessage>()
  const operatorCalls: OperatorCall[] = []
  const findings: { kind: string; detail: string }[] = []
  const played: Record<string, number> = { watched: 1 }

  return {
    messages,
    operatorCalls,
    findings,
    played,

    find(kind: string, detail: string): void {
      trace('FINDING', kind, detail)
      findings.push({ kind, detail })
    },

    called(call: OperatorCall): void {
      const { action = 'status' } = call.request
      operatorCalls.push(call)
      played[action] = (played[action] ?? 0) + 1
    },

    logged: (process: Process, line: string) => trace(process.name, line),
    began() {},

    /** The actors say which messages are theirs. Any other is the replay function's. */
    observe(event: AwsEvent): void {
      if (event.type === 'sent') messages.set(event.id, { id: event.id, body: event.body, from: 'replay' })
      if (event.type === 'redriven') messages.get(event.id).diedAt = now()
      if (event.type === 'sent' || event.type === 'redriven') trace(event.type.toUpperCase(), event.queue, event.id)
    },

    request({ input }: AwsRequest): void {
      const { letter } = JSON.parse(Object(input).Item?.row?.S ?? '{}')
      for (const { event, messageId } of letter?.history ?? []) {
        if (event === 'resolved' && messages.has(messageId)) messages.get(messageId).recordedAt ??= now()
      }
    },
  }
}
