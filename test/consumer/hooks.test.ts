import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { W3CTraceContextPropagator } from '@opentelemetry/core'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { LockedError, RejectedError } from 'sqs-reprieve'
import { openTelemetry } from 'sqs-reprieve/otel'
import { describe, expect, onTestFinished, test } from 'vitest'
import { failing, failingFor, scene, text } from '../scenarios/scene.ts'

test('onFailure is told of each failed attempt, as it was thrown, and of which is the last', async () => {
  const told = []
  const error = new Error('Mine')
  const local = await scene({ handle: failingFor('a', error), onFailure: (failure) => told.push(failure) })
  const id = await local.run({ id: 'a' })
  await local.run({ id: 'fine' })
  await local.run('{oops')
  const message = { id, body: '{"id":"a"}', attributes: {} }
  const thrown = (final) => ({ error, class: 'unknown', final, event: { id: 'a' }, message })
  expect(told).toMatchObject([
    thrown(false),
    thrown(false),
    thrown(true),
    { class: 'invalid', final: true, event: undefined },
  ])
  expect(told[0].error).toBe(error)
})

test('around wraps each delivery, and sees its message as first sent and its outcome', async () => {
  const seen = []
  const error = new LockedError()
  const fail = failing(error, 1)
  async function around({ message, queue }, run) {
    seen.push(`${message.body} from ${queue}`)
    seen.push(await run())
  }
  const local = await scene({ around, handle: () => seen.push('handler') && fail() })
  await local.run({ id: 'a' })
  const before = `{"id":"a"} from ${local.settings.queueArn.split(':').at(-1)}`
  expect(seen).toMatchObject([
    before,
    'handler',
    { status: 'scheduled', class: 'locked', error },
    before,
    'handler',
    { status: 'done' },
  ])
})

const never = () => new Promise(() => {})

test.each([
  ['around throws first', { around: failing(new Error()) }],
  ['around throws afterwards', { around: (_delivery, run) => run().then(failing(new Error())) }],
  ['around never calls run', { around: () => ({ status: 'done' }) }],
  ['around does not await run', { around: (_delivery, run) => void run() }],
  ['around calls run twice', { around: (_delivery, run) => run().then(run) }],
  ['around changes the message', { around: ({ message }, run) => Object.assign(message, { body: '' }) && run() }],
  ['around hangs first', { around: never }],
  ['onFailure throws', { onFailure: () => Promise.reject(new Error()) }],
  ['onFailure hangs', { onFailure: never }],
])('if %s, no outcome changes', async (_name, hooks) => {
  const local = await scene({ ...hooks, handle: failingFor('bad', new RejectedError()) }, { timeoutSeconds: 3 })
  await local.sendAll(['bad', 'good'])
  await local.settle()
  expect([local.handled(), local.statuses().sort()]).toEqual([
    ['bad', 'good'],
    ['dead', 'done'],
  ])
  expect(await local.deadLetterQueue()).toMatchObject([{ Body: '{"id":"bad"}' }])
})

describe('with OpenTelemetry', () => {
  const [traceId, spanId] = ['ab'.repeat(16), 'cd'.repeat(8)]
  const traceparent = `00-${traceId}-${spanId}-01`
  const xRay = (sampled) => `Root=1-${traceId.slice(0, 8)}-${traceId.slice(8)};Parent=${spanId};Sampled=${sampled}`

  async function traced(options) {
    const exporter = new InMemorySpanExporter()
    // Before the SDK starts, as when a consumer's file is loaded first.
    const around = openTelemetry()
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }))
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
    propagation.setGlobalPropagator(new W3CTraceContextPropagator())
    onTestFinished(() => [trace, context, propagation].map((api) => api.disable()))
    return Object.assign(await scene({ around, ...options }), { spans: () => exporter.getFinishedSpans() })
  }

  const inSns = {
    Type: 'Notification',
    Message: '{"id":"a"}',
    MessageAttributes: { traceparent: { Value: traceparent } },
  }

  test.each([
    ['an attribute', [{ id: 'a' }, { attributes: { traceparent: text(traceparent) } }]],
    ["SNS's attributes", [inSns]],
    ["X-Ray's header", [{ id: 'a' }, { traceHeader: xRay(1) }]],
  ])('the trace id in %s finds the first attempt, a scheduled retry and a replay', async (_name, sent) => {
    const errors = [new LockedError(), new TypeError('A secret')]
    function handle() {
      trace.getTracer('team').startSpan('save').end()
      if (errors.length > 0) throw errors.shift()
    }
    const local = await traced({ envelope: 'sns', handle, policy: { unknown: { attempts: 1 } } })
    const id = await local.run(...sent)
    await local.operate({ action: 'replay', ids: [id] })
    await local.settle()

    const ours = local.spans().filter(({ kind }) => kind === SpanKind.CONSUMER)
    const queue = local.settings.queueArn.split(':').at(-1)
    const span = (attributes, code) => ({
      name: `process ${queue}`,
      links: [{ context: { traceId, spanId } }],
      status: { code },
      attributes: {
        'messaging.system': 'aws_sqs',
        'messaging.destination.name': queue,
        'messaging.message.id': id,
        ...attributes,
      },
    })
    expect(ours).toMatchObject([
      span({ 'reprieve.status': 'scheduled', 'error.type': 'LockedError' }, SpanStatusCode.ERROR),
      span({ 'reprieve.status': 'dead', 'error.type': 'TypeError' }, SpanStatusCode.ERROR),
      span({ 'reprieve.status': 'done', 'reprieve.replay': 1 }, SpanStatusCode.UNSET),
    ])
    expect(local.spans().map((each) => each.spanContext().traceId)).toEqual(Array(6).fill(traceId))
    const parents = local
      .spans()
      .flatMap(({ name, parentSpanContext }) => (name === 'save' ? parentSpanContext.spanId : []))
    expect(parents).toEqual(ours.map((each) => each.spanContext().spanId))
    expect(JSON.stringify(ours.map(({ attributes, status, events }) => [attributes, status, events]))).not.toContain(
      'secret',
    )
  })

  test('a header that Lambda stamped with tracing off is a link, and does not turn sampling off', async () => {
    const local = await traced()
    await local.run({ id: 'a' }, { traceHeader: xRay(0) })
    expect(local.spans()).toMatchObject([{ parentSpanContext: undefined, links: [{ context: { traceId } }] }])
  })
})
