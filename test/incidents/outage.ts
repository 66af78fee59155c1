import { consumer } from 'sqs-reprieve'
import { HOST, type Host } from '../../lib/aws/host.ts'
import { MINUTE } from '../../lib/settings.ts'
import { schema, watch } from '../scenarios/scene.ts'

export const refused = () => Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' })
export const bug = () => new TypeError('order.lines is not iterable')

export const ids = (count, prefix = 'm') => Array.from({ length: count }, (_, index) => `${prefix}${index}`)

/** A consumer whose handler throws what `fault(event)` returns, if anything. Tests replace `fault` as time passes. */
export async function outage(fault, options = {}, kitOptions = {}) {
  const [calls, done] = [[], []]
  let host: Host
  async function handle(event, context) {
    calls.push({ id: event.id, at: local.now() - start, ...context })
    if (local.crashes) await host.exit()
    const error = local.fault?.(event, context)
    if (error) throw error
    done.push(event.id)
  }
  const handler = consumer({ schema, subject: ({ id }) => id, handle, ...options })
  const code = (event, context) => {
    host = context[HOST]
    return handler(event, context)
  }
  const local = await watch(code, kitOptions)
  const start = local.now()
  return Object.assign(local, {
    fault,
    calls,
    done,
    /** Deploys a new version, whose handler has this fault. */
    async deployWith(next, options?) {
      local.fault = next
      await local.deploy(code, options)
    },
    /** Sends one message, and lets this much time pass, for each id. */
    async trickle(each, every, sendOptions?) {
      for (const id of each) {
        await local.send({ id }, sendOptions)
        await local.advance(every)
      }
    },
    dead: async () => (await local.operate({})).consumers[0].letters.open,
    minutes: () => (local.now() - start) / MINUTE,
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

export const timedOut = () => Object.assign(new Error('read ETIMEDOUT'), { code: 'ETIMEDOUT' })

/** It makes a test of many messages quicker. */
export const NO_LEDGER = { ledger: 'none' }
