import { scene } from '../scenarios/scene.ts'

export const refused = () => Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' })
export const bug = () => new TypeError('order.lines is not iterable')

export const ids = (count, prefix = 'm') => Array.from({ length: count }, (_, index) => `${prefix}${index}`)

/** A consumer whose handler throws what `fault(event)` returns, if anything. Tests replace `fault` as time passes. */
export async function outage(fault, options = {}, kitOptions = {}) {
  const done = []
  function handle(event) {
    const error = local.fault?.(event)
    if (error) throw error
    done.push(event.id)
  }
  const local = await scene({ subject: ({ id }) => id, handle, ...options }, kitOptions)
  return Object.assign(local, {
    fault,
    done,
    callsOf: (id) => local.calls.filter((call) => call.id === id),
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
