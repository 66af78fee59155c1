// The program of a function's own process. It is bundled, and passed to Node as text.
import { Worker } from 'node:worker_threads'
import { keepQueueUrlsLocal } from '../environment.ts'
import type { FromChild, InvocationResult, Times, ToChild } from './runtime.ts'

const [bundleUrl = '', memoryMb, endOfOutput] = process.argv.splice(1)
const tell = process.send?.bind<(message: FromChild) => void>(process)
const sleepers: (() => void)[] = []
let clocks = { now: 0, endsAt: 0 }

// A thread of its own, because an endless loop would starve a timer. V8's own limit does not count buffers.
const WATCHDOG = `
  const parent = process.ppid
  setInterval(() => {
    const { bytes } = require('node:worker_threads').workerData
    if (process.memoryUsage.rss() > bytes || process.ppid !== parent) process.kill(process.pid, 'SIGKILL')
  }, 25)`
new Worker(WATCHDOG, { eval: true, execArgv: [], workerData: { bytes: Number(memoryMb) * 2 ** 20 } }).unref()

if (process.env.AWS_ENDPOINT_URL) keepQueueUrlsLocal(process.env.AWS_ENDPOINT_URL)

const host = {
  now: () => clocks.now,
  sleep: (milliseconds: number) =>
    new Promise<void>((resolve) => tell?.({ type: 'sleep', id: sleepers.push(resolve) - 1, milliseconds })),
}

function setClocks({ now, left }: Times): void {
  clocks = { now, endsAt: performance.now() + left }
}

async function report(run: () => Promise<unknown>): Promise<void> {
  let outcome: InvocationResult
  try {
    outcome = { response: JSON.parse(JSON.stringify(await run()) ?? 'null') }
  } catch (error) {
    const { name = 'Error', message = String(error), stack } = Object(error)
    outcome = { error: { name: String(name), message: String(message), stack } }
  }
  for (const stream of [process.stdout, process.stderr]) stream.write(`${endOfOutput}\n`)
  tell?.({ type: 'done', ...outcome })
}

await report(async () => {
  const { handler } = await import(bundleUrl)
  if (typeof handler !== 'function') throw new Error('Its export "handler" is not a function.')
  if (handler.length > 2) throw new Error("Its handler declares a third parameter, which Lambda's Node.js 24 refuses.")

  process.on('message', (message: ToChild) => {
    setClocks(message)
    if (message.type === 'wake') return sleepers[message.id]?.()
    const context = {
      ...message.context,
      memoryLimitInMB: memoryMb,
      getRemainingTimeInMillis: () => Math.max(0, Math.floor(clocks.endsAt - performance.now())),
      [Symbol.for('reprieve.host')]: host,
    }
    return report(() => handler(message.event, context))
  })
})
