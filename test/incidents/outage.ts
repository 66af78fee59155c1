import { consumer } from 'sqs-reprieve'
import { HOST, type Host } from '../../lib/aws/host.ts'
import { schema, watch } from '../scenarios/scene.ts'

export const refused = () => Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' })
export const bug = () => new TypeError('order.lines is not iterable')

export const ids = (count, prefix = 'm') => Array.from({ length: count }, (_, index) => `${prefix}${index}`)

/** A consumer whose handler throws what `fault(event)` returns, if anything. Tests replace `fault` as time passes. */
export async function outage(fault, options = {}, kitOptions = {}) {
  const [calls, done] = [[], []]
  let host: Host
  let version: string | undefined
  async function handle(event, context) {
    calls.push({ id: event.id, at: local.now() - start, ...context })
    if (local.crashes) await host.exit()
    const error = local.fault?.(event)
    if (error) throw error
    done.push(event.id)
  }
  const handler = consumer({ schema, subject: ({ id }) => id, handle, ...options })
  const local = await watch((event, context) => {
    host = context[HOST]
    if (version) host.env.REPRIEVE_CONSUMER_VERSION = version
    return handler(event, context)
  }, kitOptions)
  const start = local.now()
  return Object.assign(local, {
    fault,
    calls,
    done,
    deploy(next) {
      version = next
    },
    handled: () => calls.map(({ id }) => id),
    callsOf: (id) => calls.filter((call) => call.id === id),
    status: () => local.operate({}),
    list: async (where) => (await local.operate({ action: 'list', where, order: 'oldest', limit: 1000 })).letters,
  })
}

/** An outage in which `count` messages are parked. */
export async function parked(count = 12, fault = refused, options = {}) {
  const local = await outage(fault, options)
  await local.sendAll(ids(count))
  await local.advance('50s')
  return local
}
