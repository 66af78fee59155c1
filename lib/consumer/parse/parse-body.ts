import type { SQSRecord } from 'aws-lambda'
import { deliveryOf } from '../../message/delivery.ts'
import { layersOf, misreadingOf, type Opened, openBody } from '../../message/envelopes.ts'
import { copyOf } from '../../message/message.ts'
import { refuseRounding, schemaError } from '../../message/schema-issues.ts'
import type { DecodeContext, ParseOptions, Schema } from '../options.ts'
import { validate } from './validate.ts'

/** Under this key, a consumer gives `parseBody` its context, and picks the schema once it has seen the payload. */
export const SCOPE = Symbol('scope')

export interface ParseRequest {
  event: {
    body?: unknown
    [SCOPE]?: { context: DecodeContext; schemaFor(opened: Opened): Promise<Schema<unknown>> }
  }
}

/**
 * A middy middleware for one SQS record: it replaces `event.body` by what the schema makes of it, or throws an
 * `InvalidMessageError`. It has only a `before`, so it never sees an error of the handler's.
 */
export function parseBody<Event>(schema: Schema<Event>, options: ParseOptions = {}) {
  return parseMiddleware(options, schema)
}

export function parseMiddleware({ envelope, decode }: ParseOptions, fixed?: Schema<unknown>) {
  const layers = layersOf(envelope)
  return {
    async before(request: ParseRequest): Promise<void> {
      const { event } = request
      const scope = event[SCOPE]
      const decoding = decode && ((text: string) => decode(text, scope?.context ?? contextOf(event)))
      const body = String(event.body ?? '')
      const opened = await openBody(body, layers, decoding)
      const schema = (await scope?.schemaFor(opened)) ?? fixed
      if (!schema) throw new Error('parseBody() needs a schema, such as z.object({ id: z.string() }).')
      const { value, issues } = await validate(schema, opened.payload, body.length)
      if (issues) throw schemaError(schema, issues, opened.payload, misreadingOf(opened))
      if (opened.exact.length > 0) refuseRounding(schema, value, opened.exact)
      request.event = { ...event, body: value }
    },
  }
}

/** Outside a consumer, the event is taken to be an SQS record, and there is no deadline to signal. */
function contextOf(record: object): DecodeContext {
  return { message: copyOf(deliveryOf(record as SQSRecord, 0)), signal: new AbortController().signal }
}
