import {
  context,
  isSpanContextValid,
  propagation,
  ROOT_CONTEXT,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api'
import { headlineOf } from '../../message/cause.ts'
import { reportOf } from '../../message/error-report.ts'
import { traceparentOf } from '../../message/labels.ts'
import { mapValues } from '../../message/message.ts'
import type { Around, DeliveryInfo } from '../options.ts'

/**
 * For `around`: one CONSUMER span for each delivery. Its parent is the producer's span, so the producer's trace holds
 * the first attempt, every retry and every replay. Like a log line, a span holds no payload and no foreign error's text.
 */
export function openTelemetry({ tracer = trace.getTracer('sqs-reprieve') }: { tracer?: Tracer } = {}): Around {
  return (delivery, run) => {
    const { message, queue, consumer, replay } = delivery
    const extracted = propagation.extract(
      ROOT_CONTEXT,
      mapValues(message.attributes, (each) => each.StringValue),
    )
    const sent = trace.getSpanContext(extracted) ?? fromTraceparent(traceparentOf(message))
    const stamped = fromXRayHeader(delivery)
    // Lambda stamps what it sends even when tracing is off. As a parent, that would turn our sampling off too.
    const parent = sent ?? (stamped?.traceFlags ? stamped : undefined)
    const linked = [sent ?? stamped, parent && trace.getSpanContext(context.active())]
    const baggage = propagation.getBaggage(extracted)
    const base = baggage ? propagation.setBaggage(context.active(), baggage) : context.active()
    const options = {
      kind: SpanKind.CONSUMER,
      links: linked.flatMap((each) => (each && isSpanContextValid(each) ? [{ context: each }] : [])),
      attributes: {
        'messaging.system': 'aws_sqs',
        'messaging.operation.name': 'process',
        'messaging.operation.type': 'process',
        'messaging.destination.name': queue,
        'messaging.message.id': message.id,
        'reprieve.consumer': consumer,
        'reprieve.replay': replay,
      },
    }
    return tracer.startActiveSpan(
      `process ${queue}`,
      options,
      parent ? trace.setSpanContext(base, parent) : base,
      async (span) => {
        const result = await run()
        span.setAttributes({
          'reprieve.status': result.status,
          'reprieve.class': result.class,
          'reprieve.event_type': result.eventType,
          'reprieve.subject': result.subject,
        })
        if (result.class) {
          const error = reportOf(result.error)
          span
            .setAttribute('error.type', error.name)
            .setStatus({ code: SpanStatusCode.ERROR, message: headlineOf(error) })
        }
        span.end()
      },
    )
  }
}

function fromTraceparent(traceparent = ''): SpanContext | undefined {
  const [, traceId, spanId, flags] = /^[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})/.exec(traceparent) ?? []
  return remote(traceId, spanId, Number.parseInt(flags ?? '0', 16))
}

function fromXRayHeader({ traceHeader = '' }: DeliveryInfo): SpanContext | undefined {
  const traceId = /Root=1-([\da-f]{8})-([\da-f]{24})/.exec(traceHeader)?.slice(1).join('')
  return remote(traceId, /Parent=([\da-f]{16})/.exec(traceHeader)?.[1], Number(traceHeader.includes('Sampled=1')))
}

function remote(traceId = '', spanId = '', traceFlags = 0): SpanContext | undefined {
  const spanContext = { traceId, spanId, traceFlags, isRemote: true }
  return isSpanContextValid(spanContext) ? spanContext : undefined
}
