import type { SQSRecord } from 'aws-lambda'
import { parsed } from '../message/json.ts'
import type { AwsEvent } from './aws/account.ts'

export interface LogLine {
  /** Virtual time. */
  at: number
  /** The name of the consumer, or of the replay function. */
  by: string
  /** The line as JSON. One that is not a JSON object is under `message`. */
  line: Record<string, unknown>
  text: string
}

type EventDetails =
  | AwsEvent
  | { type: 'delivered'; records: SQSRecord[] }
  /** The invocation is over, and Lambda has deleted the `acknowledged`. `error` is a function error. */
  | { type: 'returned'; records: SQSRecord[]; acknowledged: SQSRecord[]; error?: unknown }
  | ({ type: 'log' } & Omit<LogLine, 'at'>)

/** `at` is virtual time. `consumer` is the one whose function, queues or schedules it concerns, if any. */
export type LocalEvent = EventDetails & { at: number; consumer?: string }

const MAX_LINES = 200_000

export type EventLog = ReturnType<typeof createEventLog>

/** Tells listeners what happens, and keeps the latest log lines. */
export function createEventLog(now: () => number) {
  const listeners = new Set<(event: LocalEvent) => void>()
  const lines: Omit<LogLine, 'line'>[] = []

  function emit(details: EventDetails, consumer?: string): void {
    for (const listener of listeners) {
      try {
        listener({ ...details, at: now(), consumer })
      } catch (error) {
        // Throw it later. Here it would look like a failure of AWS or of the handler.
        queueMicrotask(() => {
          throw error
        })
      }
    }
  }

  return {
    emit,
    write(by: string, text: string, consumer?: string): void {
      if (lines.push({ at: now(), by, text }) >= 1.25 * MAX_LINES) lines.splice(0, lines.length - MAX_LINES)
      if (listeners.size > 0) emit({ type: 'log', by, text, line: lineOf(text) }, consumer)
    },
    logs: (by?: string): LogLine[] =>
      lines.filter((entry) => entry.by === (by ?? entry.by)).map((entry) => ({ ...entry, line: lineOf(entry.text) })),
    on(listener: (event: LocalEvent) => void): () => void {
      listeners.add(listener)
      return () => void listeners.delete(listener)
    },
  }
}

function lineOf(text: string): Record<string, unknown> {
  return Object((text.startsWith('{') && parsed(text)) || { message: text })
}

/** The line with which Lambda reports a function error. */
export function errorLine(error: unknown): string {
  const { name = 'Error', message = String(error), stack } = Object(error)
  return JSON.stringify({ level: 'ERROR', message: 'Invoke Error', errorType: name, errorMessage: message, stack })
}
