import type { $ZodType, util } from 'zod/v4/core'
import { type Envelope, misreadingOf, type Opened, openEnvelope } from '../message/envelopes.ts'
import { refuseRounding, schemaError } from '../message/schema-issues.ts'

/** A schema of `zod` or `zod/mini`. */
export type Schema<Event> = $ZodType<Event> & {
  safeParseAsync(payload: unknown): Promise<util.SafeParseResult<unknown>>
}

/** Where `parseBody` leaves the payload as it was before the schema, on the event that it was given. */
export const OPENED = Symbol('opened')

export interface ParseRequest {
  event: { body?: unknown; [OPENED]?: Opened }
}

/**
 * A middy middleware for one SQS record: it replaces `event.body` by what the schema makes of it, or throws an
 * `InvalidMessageError`. It has only a `before`, so it never sees an error of the handler's.
 */
export function parseBody<Event>(schema: Schema<Event>, { envelope }: { envelope?: Envelope } = {}) {
  return {
    async before(request: ParseRequest): Promise<void> {
      const opened = await openEnvelope(String(request.event.body ?? ''), envelope)
      Object.defineProperty(request.event, OPENED, { value: opened, configurable: true })
      const result = await schema.safeParseAsync(opened.payload)
      if (!result.success) throw schemaError(schema, result.error.issues, opened.payload, misreadingOf(opened.payload))
      if (opened.exact.length > 0) refuseRounding(schema, result.data, opened.exact)
      request.event = { ...request.event, body: result.data }
    },
  }
}
