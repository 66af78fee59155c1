import middy from '@middy/core'
import type { Context } from 'aws-lambda'
import { isS3TestEvent } from '../message/envelopes.ts'
import { type Labels, labelOf, labelsOf } from '../message/labels.ts'
import type { Message } from '../message/message.ts'
import { type Identity, identify } from './identify.ts'
import type { ConsumerOptions } from './options.ts'
import { OPENED, type ParseRequest, parseBody } from './parse-body.ts'

export type Parsed = { labels: Labels } & (
  | { status: 'parsed'; event: unknown; identity: Identity }
  | { status: 'failed'; error: unknown }
  | { status: 'ignored'; reason: string }
)

type SqsRecord = ParseRequest['event']

// The chain has no use for Lambda's context.
const NO_CONTEXT = {} as Context

type Options = Pick<ConsumerOptions<unknown>, 'schema' | 'envelope' | 'key' | 'fingerprint' | 'subject' | 'version'>

/** The parse step: a message's own middy chain. The handler is outside it, so no error of its can pass for invalid. */
export function parser(options: Options): (message: Message) => Promise<Parsed> {
  const chain = middy(async (record: SqsRecord) => record, { timeoutEarlyInMillis: 0 })
  const parse = chain.use(parseBody(options.schema, options))

  async function subjectOf(event: unknown): Promise<string | undefined> {
    try {
      return labelOf(await options.subject?.(event))
    } catch {
      // A label is not worth a failure. Where the version guard needs the subject, `identify` refuses.
      return undefined
    }
  }

  async function labelled(message: Message, record: SqsRecord, event: unknown): Promise<Labels> {
    return Object.assign(labelsOf(message, record[OPENED]), { subject: await subjectOf(event) })
  }

  return async (message) => {
    const record: SqsRecord = { body: message.body }
    try {
      const { body: event } = await parse(record, NO_CONTEXT)
      const identity = await identify(options, message, event, record[OPENED])
      return { status: 'parsed', event, identity, labels: await labelled(message, record, event) }
    } catch (error) {
      const payload = record[OPENED]?.payload
      const labels = await labelled(message, record, payload)
      if (isS3TestEvent(message.body, payload)) return { status: 'ignored', reason: "It is S3's test event", labels }
      return { status: 'failed', error, labels }
    }
  }
}
